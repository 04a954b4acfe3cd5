/* Records in the text of `perf script`, which other programs parse: its spacing matters. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "tool/base/fatal.h"
#include "tool/base/text.h"
#include "tool/output/script.h"

#define COMM_WIDTH 16
#define ID_WIDTH 5
#define PERIOD_WIDTH 10
#define ADDRESS_WIDTH 16
#define FRAME_FIELDS (SHOW(IP) | SHOW(SYM) | SHOW(SYMOFF) | SHOW(DSO) | SHOW(SRCLINE))

struct cached_text {
	const char *bytes;
	size_t size;
};

/* A few thousand places make up millions of lines, so each is formatted once. */
struct frame_cache {
	field_set fields;
	bool in_stack;
	/* two for each location: as it is, and as a return address */
	ARRAY(struct cached_text) texts;
};

static void print_signed(struct out *out, int value, int width)
{
	if (value < 0)
		out_printf(out, "%*d", width, value);
	else
		out_decimal(out, (uint64_t)value, width);
}

static void print_zero_padded(struct out *out, uint64_t value, size_t digits)
{
	char text[20];

	for (size_t i = digits; i > 0; i--, value /= 10)
		text[i - 1] = (char)('0' + value % 10);
	out_bytes(out, text, digits);
}

static void print_padded(struct out *out, const char *text, int width)
{
	out_spaces(out, width - (int)strlen(text));
	out_text(out, text);
}

static void print_task(struct out *out, const struct perch_record *record, field_set fields,
		       int comm_width)
{
	const char *comm = record->thread ? perch_thread_comm(record->thread) : NULL;

	if (fields & SHOW(COMM)) {
		char unnamed[sizeof(":-2147483648")];

		if (!comm || !*comm) {
			snprintf(unnamed, sizeof(unnamed), ":%d", record->tid);
			comm = unnamed;
		}
		print_padded(out, comm, comm_width);
		out_char(out, ' ');
	}
	if (fields & SHOW(PID) && fields & SHOW(TID)) {
		struct short_text tid = id_text(record->tid);

		print_signed(out, record->pid, ID_WIDTH);
		out_char(out, '/');
		out_string(out, tid.text);
		out_spaces(out, MAX(ID_WIDTH - (int)strlen(tid.text), 0) + 1);
	} else if (fields & (SHOW(PID) | SHOW(TID))) {
		print_signed(out, fields & SHOW(PID) ? record->pid : record->tid, ID_WIDTH);
		out_char(out, ' ');
	}
	if (fields & SHOW(CPU) && record->cpu >= 0) {
		out_string(out, record->cpu < 10 ? "[00" : record->cpu < 100 ? "[0" : "[");
		out_decimal(out, (uint64_t)record->cpu, 0);
		out_string(out, "] ");
	}
}

static void print_fraction(const struct script *script, uint64_t ns)
{
	out_char(script->out, '.');
	if (script->nanoseconds)
		print_zero_padded(script->out, ns % NS_PER_SECOND, 9);
	else
		print_zero_padded(script->out, ns % NS_PER_SECOND / NS_PER_US, 6);
}

static void print_time_of_day(const struct script *script, uint64_t time_ns)
{
	uint64_t offset = perch_session_origin(script->session)->realtime_offset_ns;
	time_t seconds = (time_t)((offset + time_ns) / NS_PER_SECOND);
	char date[64];
	struct tm local;

	if (offset && localtime_r(&seconds, &local) &&
	    strftime(date, sizeof(date), "%F %T", &local)) {
		out_string(script->out, date);
		print_fraction(script, offset + time_ns);
	} else {
		out_string(script->out, "[unknown]");
	}
	out_char(script->out, ' ');
}

static void print_start(const struct script *script, const struct perch_record *record,
			field_set fields, int comm_width)
{
	static const char mode_letters[] = " KUHGg";
	struct out *out = script->out;

	print_task(out, record, fields, comm_width);
	if (fields & SHOW(MISC))
		out_printf(out, "%-6c", mode_letters[MIN(record->mode, PERCH_MODE_GUEST_USER)]);
	if (fields & SHOW(MODE))
		out_printf(out, "%-6s ", perch_mode_name(record->mode));
	if (fields & SHOW(EXACT) && record->kind == PERCH_RECORD_SAMPLE)
		out_string(out, record->sample->exact_ip ? "exact " : "skid  ");
	if (fields & SHOW(TOD))
		print_time_of_day(script, record->time_ns);
	if (fields & SHOW(TIME)) {
		out_decimal(out, record->time_ns / NS_PER_SECOND, ID_WIDTH);
		print_fraction(script, record->time_ns);
		out_string(out, ": ");
	}
}

/* `address` is on the scale of the location's offset. */
static void format_frame(struct buffer *text, const struct perch_location *location,
			 const struct perch_frame *frame, uint64_t address, field_set fields)
{
	const char *path = location->module->path;
	bool named = strcmp(frame->name, "[unknown]") != 0;

	if (fields & SHOW(SYM)) {
		buffer_add_u8(text, ' ');
		text_escape(text, frame->name);
		if (fields & SHOW(SYMOFF) && named && !frame->inlined_into)
			buffer_printf(text, "+0x%" PRIx64, address - frame->start);
	}
	if (fields & SHOW(DSO)) {
		buffer_printf(text, " (");
		text_escape(text, frame->inlined_into ? "inlined"
				  : *path	      ? path
						      : location->module->name);
		buffer_add_u8(text, ')');
	}
}

static void format_source_line(struct buffer *text, const struct perch_location *location,
			       const struct perch_frame *frame)
{
	buffer_printf(text, "\n  ");
	text_escape(text, frame->file ? basename(frame->file) : location->module->name);
	if (frame->file)
		buffer_printf(text, ":%" PRIu32, frame->line);
	else
		buffer_printf(text, "[%" PRIx64 "]", location->offset);
}

static void format_location(struct script *script, const struct frame_cache *cache,
			    const struct perch_location *location, uint64_t address)
{
	bool inlines = script->with_inlines && cache->in_stack;
	const struct perch_frame *frame =
		inlines ? perch_location_source(location) : perch_location_function(location);
	struct buffer *text = &script->scratch;

	for (text->size = 0; frame; frame = frame->inlined_into) {
		if (cache->in_stack)
			buffer_add_u8(text, '\t');
		if (cache->in_stack && cache->fields & SHOW(IP))
			buffer_printf(text, "%*" PRIx64, ADDRESS_WIDTH, address);
		format_frame(text, location, frame, address, cache->fields);
		if (cache->fields & SHOW(SRCLINE))
			format_source_line(text, location,
					   inlines ? frame : perch_location_source(location));
		if (cache->in_stack)
			buffer_add_u8(text, '\n');
	}
	must(!text->failed);
}

static struct frame_cache *find_cache(struct script *script, field_set fields, bool in_stack)
{
	array_for_each(cache, &script->caches)
		if (cache->fields == fields && cache->in_stack == in_stack)
			return cache;
	must(array_push(&script->caches, (struct frame_cache){fields, in_stack}));
	return &script->caches.items[script->caches.count - 1];
}

static inline void print_frame(struct script *script, struct frame_cache *cache,
			       const struct perch_location *location, uint64_t address)
{
	/* Mappings keep the low bits, and the location of a caller is a byte before its address. */
	size_t is_return = (address - location->offset) & 1,
	       index = 2 * (size_t)location->id + is_return;
	struct cached_text *text;

	must(array_extend(&cache->texts, index + 1));
	text = &cache->texts.items[index];
	if (UNLIKELY(!text->bytes)) {
		format_location(script, cache, location, location->offset + is_return);
		text->size = script->scratch.size;
		text->bytes = text->size ? must(arena_copy(&script->texts, script->scratch.bytes,
							   text->size))
					 : "";
	}
	out_bytes(script->out, text->bytes, text->size);
}

static void print_place(struct script *script, const struct perch_sample *sample, field_set fields)
{
	const struct perch_stack *stack = perch_session_stack(script->session);
	bool in_stack = script_shows_stack(script, sample);
	struct frame_cache *cache = find_cache(script, fields & FRAME_FIELDS, in_stack);
	size_t depth = script_depth(script, sample, stack);

	out_char(script->out, in_stack ? '\n' : ' ');
	if (!in_stack && fields & SHOW(IP))
		out_hex(script->out, sample->ip, ADDRESS_WIDTH);
	for (size_t i = 0; i < depth; i++)
		print_frame(script, cache, stack->locations[i], stack->addresses[i]);
}

static void print_registers(const struct script *script, const struct perch_registers *registers)
{
	const char *architecture = perch_session_origin(script->session)->architecture;
	const uint64_t *value = registers->values;

	out_printf(script->out, " ABI:%" PRIu64 " ", registers->abi);
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1)
		out_printf(script->out, "%5s:0x%" PRIx64 " ",
			   register_name(architecture, (unsigned)__builtin_ctzll(mask)).text,
			   *value++);
}

static void print_branch_end(struct out *out, const struct perch_record *record, uint64_t address,
			     field_set fields)
{
	const struct perch_location *location =
		fields & SHOW(BRSTACKSYM) ? branch_location(record, address) : NULL;
	const struct perch_frame *function = location ? perch_location_function(location) : NULL;

	if (function && strcmp(function->name, "[unknown]") != 0) {
		out_text(out, function->name);
		out_char(out, '+');
		address = location->offset - function->start;
	}
	out_string(out, "0x");
	out_hex(out, address, 0);
	out_char(out, '/');
}

static void print_branches(struct out *out, const struct perch_record *record, field_set fields)
{
	for (size_t i = 0; i < record->sample->branch_count; i++) {
		const struct perch_branch *branch = &record->sample->branches[i];
		uint64_t flags = branch->flags;

		out_char(out, ' ');
		print_branch_end(out, record, branch->from, fields);
		print_branch_end(out, record, branch->to, fields);
		out_string(out, flags & BRANCH_MISPREDICTED ? "M/"
				: flags & BRANCH_PREDICTED  ? "P/"
							    : "-/");
		out_string(out, flags & BRANCH_IN_TRANSACTION ? "X/" : "-/");
		out_string(out, flags & BRANCH_ABORTED ? "A/" : "-/");
		out_decimal(out, BRANCH_CYCLES(flags), 0);
		out_string(out, "/ ");
	}
}

static void print_values(struct out *out, const struct perch_sample *sample)
{
	for (const struct perch_value *value = sample->values;
	     value && value < sample->values + sample->value_count; value++) {
		out_char(out, ' ');
		out_text(out, value->event ? perch_event_name(value->event) : "[unknown]");
		out_char(out, '=');
		out_decimal(out, value->value, 0);
	}
}

static void print_details(const struct script *script, const struct perch_record *record,
			  field_set fields)
{
	const struct perch_sample *sample = record->sample;
	struct out *out = script->out;

	if (fields & SHOW(IREGS) && sample->interrupt_registers)
		print_registers(script, sample->interrupt_registers);
	if (fields & SHOW(UREGS) && sample->user_registers)
		print_registers(script, sample->user_registers);
	if (fields & (SHOW(BRSTACK) | SHOW(BRSTACKSYM)))
		print_branches(out, record, fields);
	if (fields & SHOW(PHYS_ADDR))
		out_printf(out, " %*" PRIx64, ADDRESS_WIDTH, sample->physical_address);
	if (fields & SHOW(DATA_PAGE_SIZE))
		out_printf(out, " %" PRIu64 "K", sample->data_page_size / 1024);
	if (fields & SHOW(CODE_PAGE_SIZE))
		out_printf(out, " %" PRIu64 "K", sample->code_page_size / 1024);
	if (fields & SHOW(READ))
		print_values(out, sample);
}

static int event_width(struct script *script)
{
	const struct perch_event *event;

	if (!script->event_width)
		for (size_t i = 0; (event = perch_session_event(script->session, i)); i++)
			script->event_width =
				MAX(script->event_width, (int)strlen(perch_event_name(event)));
	return script->event_width;
}

static void print_sample(struct script *script, const struct perch_record *record, field_set fields)
{
	const struct perch_sample *sample = record->sample;
	const char *trace = fields & SHOW(TRACE) ? perch_event_format(record->event, sample) : NULL;
	struct out *out = script->out;

	print_start(script, record, fields,
		    fields & FRAME_FIELDS && script_shows_stack(script, sample) ? 0 : COMM_WIDTH);
	if (fields & SHOW(PERIOD)) {
		out_decimal(out, sample->period, PERIOD_WIDTH);
		out_char(out, ' ');
	}
	if (fields & SHOW(EVENT)) {
		print_padded(out, perch_event_name(record->event), event_width(script));
		out_string(out, ": ");
	}
	if (trace)
		out_text(out, trace);
	if (fields & SHOW(ADDR))
		out_hex(out, sample->address, ADDRESS_WIDTH);
	if (fields & SHOW(DATA_SRC))
		out_hex(out, sample->data_source, ADDRESS_WIDTH);
	if (fields & SHOW(WEIGHT))
		out_decimal(out, sample->weight, ADDRESS_WIDTH);
	if (fields & SHOW(INS_LAT))
		out_decimal(out, sample->weight2, ADDRESS_WIDTH);
	if (fields & FRAME_FIELDS)
		print_place(script, sample, fields);
	print_details(script, record, fields);
}

static void print_mmap(struct out *out, const struct perch_record *record)
{
	const struct perch_mmap *mmap = record->mmap;

	out_printf(out,
		   "PERF_RECORD_MMAP2 %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64
		   " %02x:%02x %" PRIu64 " 0]: %c%c%c%c ",
		   record->pid, record->tid, mmap->address, mmap->length, mmap->offset,
		   major(mmap->device), minor(mmap->device), mmap->inode,
		   mmap->protection & PROT_READ ? 'r' : '-',
		   mmap->protection & PROT_WRITE ? 'w' : '-',
		   mmap->protection & PROT_EXEC ? 'x' : '-', mmap->flags & MAP_SHARED ? 's' : 'p');
	out_text(out, mmap->path);
}

static void print_switch(struct out *out, const struct perch_switch *change)
{
	out_string(out,
		   change->other_tid < 0 ? "PERF_RECORD_SWITCH " : "PERF_RECORD_SWITCH_CPU_WIDE ");
	out_string(out, !change->out	    ? "IN         "
			: change->preempted ? "OUT preempt"
					    : "OUT        ");
	if (change->other_tid >= 0)
		out_printf(out, "  %s pid/tid: %5d/%-5d", change->out ? "next" : "prev",
			   change->other_pid, change->other_tid);
}

static void print_other(struct out *out, const struct perch_record *record)
{
	switch (record->kind) {
	case PERCH_RECORD_MMAP:
		print_mmap(out, record);
		break;
	case PERCH_RECORD_COMM:
		out_string(out,
			   record->comm->exec ? "PERF_RECORD_COMM exec: " : "PERF_RECORD_COMM: ");
		out_text(out, record->comm->name);
		out_printf(out, ":%d/%d", record->pid, record->tid);
		break;
	case PERCH_RECORD_FORK:
	case PERCH_RECORD_EXIT:
		out_printf(out, "PERF_RECORD_%s(%d:%d):(%d:%d)",
			   record->kind == PERCH_RECORD_FORK ? "FORK" : "EXIT", record->pid,
			   record->tid, record->task->parent_pid, record->task->parent_tid);
		break;
	case PERCH_RECORD_SWITCH:
		print_switch(out, record->context_switch);
		break;
	case PERCH_RECORD_LOST:
		out_printf(out, "PERF_RECORD_LOST lost %" PRIu64, record->lost->count);
		break;
	default:
		break;
	}
}

static void print_comment(struct out *out, const char *label, const char *text)
{
	if (!text)
		return;
	out_printf(out, "# %s : ", label);
	out_text(out, text);
	out_char(out, '\n');
}

void script_print_header(const struct script *script)
{
	const struct perch_origin *origin = perch_session_origin(script->session);

	out_string(script->out, "# ========\n");
	print_comment(script->out, "hostname", origin->hostname);
	print_comment(script->out, "os release", origin->kernel_release);
	print_comment(script->out, "recorder", origin->recorder);
	print_comment(script->out, "arch", origin->architecture);
	print_comment(script->out, "cpudesc", origin->cpu_model);
	print_comment(script->out, "cmdline", origin->command_line);
	out_string(script->out, "# ========\n#\n");
}

void script_print_text(struct script *script, const struct perch_record *record, field_set fields)
{
	if (record->kind == PERCH_RECORD_SAMPLE) {
		print_sample(script, record, fields);
	} else {
		print_start(script, record, fields, COMM_WIDTH);
		print_other(script->out, record);
	}
	out_char(script->out, '\n');
}

void script_free(struct script *script)
{
	array_for_each(cache, &script->caches)
		array_free(&cache->texts);
	array_free(&script->caches);
	arena_free(&script->texts);
	buffer_free(&script->scratch);
}
