/* Records as JSON Lines. */
#include "tool/output/json.h"
#include "tool/output/script.h"

static void print_start(struct json *json, const struct script *script,
			const struct perch_record *record, field_set fields)
{
	uint64_t offset = perch_session_origin(script->session)->realtime_offset_ns;

	if (fields & SHOW(COMM))
		json_string(json, "comm",
			    record->thread ? perch_thread_comm(record->thread) : NULL);
	if (fields & SHOW(PID))
		json_optional(json, "pid", record->pid >= 0, (uint64_t)record->pid);
	if (fields & SHOW(TID))
		json_optional(json, "tid", record->tid >= 0, (uint64_t)record->tid);
	if (fields & SHOW(CPU) && record->cpu >= 0)
		json_signed(json, "cpu", record->cpu);
	if (fields & SHOW(TIME))
		json_unsigned(json, "time_ns", record->time_ns);
	if (fields & SHOW(TOD) && offset)
		json_unsigned(json, "realtime_ns", record->time_ns + offset);
	if (fields & (SHOW(MODE) | SHOW(MISC)))
		json_string(json, "mode", perch_mode_name(record->mode));
}

static void print_names(struct json *json, const struct perch_frame *innermost)
{
	size_t count = 0;

	for (const struct perch_frame *frame = innermost; frame; frame = frame->inlined_into)
		count++;
	while (count-- > 0) {
		const struct perch_frame *frame = innermost;

		for (size_t i = 0; i < count && frame->inlined_into; i++)
			frame = frame->inlined_into;
		json_string(json, NULL, frame->name);
	}
}

static void print_stack(struct json *json, const struct script *script,
			const struct perch_sample *sample, const struct perch_stack *stack)
{
	size_t depth = script_depth(script, sample, stack);

	json_array(json, "stack");
	for (size_t i = depth; i-- > 0;)
		print_names(json, script->with_inlines
					  ? perch_location_source(stack->locations[i])
					  : perch_location_function(stack->locations[i]));
	json_end_array(json);
	json_bool(json, "stack_complete",
		  stack->end == PERCH_STACK_COMPLETE && depth == stack->depth);
}

static void print_place(struct json *json, const struct script *script,
			const struct perch_sample *sample, field_set fields)
{
	const struct perch_stack *stack = perch_session_stack(script->session);
	const struct perch_location *location = stack->depth ? stack->locations[0] : NULL;
	const struct perch_frame *frame;

	if (!location)
		return;
	if (fields & SHOW(SYM))
		json_string(json, "symbol", perch_location_function(location)->name);
	if (fields & SHOW(DSO))
		json_string(json, "module", location->module->name);
	if (fields & SHOW(SYMOFF))
		json_address(json, "module_offset", location->offset);
	if (fields & SHOW(SRCLINE) && (frame = perch_location_source(location))->file) {
		json_string(json, "file", frame->file);
		json_unsigned(json, "line", frame->line);
	}
	if (fields & SHOW(SYM) && !script->hide_stacks)
		print_stack(json, script, sample, stack);
}

static void print_registers(struct json *json, const char *key, const struct script *script,
			    const struct perch_registers *registers)
{
	const char *architecture = perch_session_origin(script->session)->architecture;
	const uint64_t *value = registers->values;

	json_object(json, key);
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1)
		json_address(json,
			     register_name(architecture, (unsigned)__builtin_ctzll(mask)).text,
			     *value++);
	json_end_object(json);
}

static void print_branch_symbol(struct json *json, const char *key,
				const struct perch_record *record, uint64_t address)
{
	const struct perch_location *location = branch_location(record, address);

	json_string(json, key, location ? perch_location_function(location)->name : "[unknown]");
}

static void print_branches(struct json *json, const struct perch_record *record, field_set fields)
{
	json_array(json, "branches");
	for (size_t i = 0; i < record->sample->branch_count; i++) {
		const struct perch_branch *branch = &record->sample->branches[i];

		json_object(json, NULL);
		json_address(json, "from", branch->from);
		json_address(json, "to", branch->to);
		if (fields & SHOW(BRSTACKSYM)) {
			print_branch_symbol(json, "from_symbol", record, branch->from);
			print_branch_symbol(json, "to_symbol", record, branch->to);
		}
		json_bool(json, "mispredicted", branch->flags & BRANCH_MISPREDICTED);
		json_unsigned(json, "cycles", BRANCH_CYCLES(branch->flags));
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_values(struct json *json, const struct perch_sample *sample)
{
	json_array(json, "values");
	for (size_t i = 0; i < sample->value_count; i++) {
		const struct perch_value *value = &sample->values[i];

		json_object(json, NULL);
		json_string(json, "event", value->event ? perch_event_name(value->event) : NULL);
		json_unsigned(json, "value", value->value);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_memory_access(struct json *json, const struct perch_sample *sample,
				field_set fields)
{
	if (fields & SHOW(ADDR))
		json_address(json, "address", sample->address);
	if (fields & SHOW(PHYS_ADDR))
		json_address(json, "physical_address", sample->physical_address);
	if (fields & SHOW(DATA_SRC))
		json_address(json, "data_source", sample->data_source);
	if (fields & SHOW(WEIGHT))
		json_unsigned(json, "weight", sample->weight);
	if (fields & SHOW(INS_LAT))
		json_unsigned(json, "instruction_latency", sample->weight2);
	if (fields & SHOW(DATA_PAGE_SIZE))
		json_unsigned(json, "data_page_size", sample->data_page_size);
	if (fields & SHOW(CODE_PAGE_SIZE))
		json_unsigned(json, "code_page_size", sample->code_page_size);
}

static void print_sample(struct json *json, const struct script *script,
			 const struct perch_record *record, field_set fields)
{
	const struct perch_sample *sample = record->sample;
	const char *trace = fields & SHOW(TRACE) ? perch_event_format(record->event, sample) : NULL;

	if (fields & SHOW(EVENT))
		json_string(json, "event", perch_event_name(record->event));
	if (fields & SHOW(PERIOD))
		json_unsigned(json, "period", sample->period);
	if (fields & SHOW(IP))
		json_address(json, "ip", sample->ip);
	if (fields & SHOW(EXACT))
		json_bool(json, "exact_ip", sample->exact_ip);
	if (fields & (SHOW(SYM) | SHOW(SYMOFF) | SHOW(DSO) | SHOW(SRCLINE)))
		print_place(json, script, sample, fields);
	if (trace)
		json_string(json, "trace", trace);
	print_memory_access(json, sample, fields);
	if (fields & SHOW(IREGS) && sample->interrupt_registers)
		print_registers(json, "interrupt_registers", script, sample->interrupt_registers);
	if (fields & SHOW(UREGS) && sample->user_registers)
		print_registers(json, "user_registers", script, sample->user_registers);
	if (fields & (SHOW(BRSTACK) | SHOW(BRSTACKSYM)))
		print_branches(json, record, fields);
	if (fields & SHOW(READ))
		print_values(json, sample);
}

static void print_other(struct json *json, const struct perch_record *record)
{
	switch (record->kind) {
	case PERCH_RECORD_MMAP:
		json_string(json, "record", "mmap");
		json_address(json, "address", record->mmap->address);
		json_unsigned(json, "length", record->mmap->length);
		json_address(json, "offset", record->mmap->offset);
		json_string(json, "path", record->mmap->path);
		break;
	case PERCH_RECORD_COMM:
		json_string(json, "record", record->comm->exec ? "exec" : "comm");
		break;
	case PERCH_RECORD_FORK:
	case PERCH_RECORD_EXIT:
		json_string(json, "record", record->kind == PERCH_RECORD_FORK ? "fork" : "exit");
		json_signed(json, "parent_pid", record->task->parent_pid);
		json_signed(json, "parent_tid", record->task->parent_tid);
		break;
	case PERCH_RECORD_SWITCH:
		json_string(json, "record",
			    record->context_switch->out ? "switch_out" : "switch_in");
		json_bool(json, "preempted", record->context_switch->preempted);
		break;
	case PERCH_RECORD_LOST:
		json_string(json, "record", "lost");
		json_unsigned(json, "count", record->lost->count);
		break;
	default:
		break;
	}
}

void script_print_json(struct script *script, const struct perch_record *record, field_set fields)
{
	struct json json = {.out = script->out};

	json_object(&json, NULL);
	print_start(&json, script, record, fields);
	if (record->kind == PERCH_RECORD_SAMPLE)
		print_sample(&json, script, record, fields);
	else
		print_other(&json, record);
	json_end_object(&json);
}
