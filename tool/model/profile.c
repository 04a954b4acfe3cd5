#include "tool/model/profile.h"

#include "tool/base/intern.h"
#include "tool/model/entry_index.h"

const char *profile_string(struct profile *profile, const char *text)
{
	return must_intern_string(&profile->strings, text);
}

uint32_t profile_event(struct profile *profile, const char *name)
{
	name = profile_string(profile, name);
	for (uint32_t id = 0; id < profile->events.count; id++)
		if (profile->events.items[id] == name)
			return id;
	if (profile->events.count > UINT16_MAX)
		die("cannot show more than %d events; record fewer", UINT16_MAX + 1);
	must(array_push(&profile->events, name));
	return profile->events.count - 1;
}

uint32_t profile_module(struct profile *profile, struct module module)
{
	struct module kept = {profile_string(profile, module.name),
			      profile_string(profile, module.path),
			      profile_string(profile, module.build_id), module.kind};
	uintptr_t key[] = {(uintptr_t)kept.name, (uintptr_t)kept.path, (uintptr_t)kept.build_id,
			   kept.kind};
	uint32_t id = must_intern(&profile->module_ids, key, sizeof(key));

	if (id == profile->modules.count)
		must(array_push(&profile->modules, kept));
	return id;
}

uint32_t profile_function(struct profile *profile, const char *name, uint32_t module, bool inlined)
{
	struct function function = {profile_string(profile, name), module, inlined};
	uintptr_t key[] = {(uintptr_t)function.name, module, inlined};
	uint32_t id = must_intern(&profile->function_ids, key, sizeof(key));

	if (id == profile->functions.count)
		must(array_push(&profile->functions, function));
	return id;
}

uint32_t profile_thread(struct profile *profile, pid_t pid, pid_t tid, const char *comm)
{
	struct thread thread = {pid, tid, profile_string(profile, comm)};
	uintptr_t key[] = {(uintptr_t)pid, (uintptr_t)tid, (uintptr_t)thread.comm};
	uint32_t id = must_intern(&profile->thread_ids, key, sizeof(key));

	if (id == profile->threads.count)
		must(array_push(&profile->threads, thread));
	return id;
}

void append_stack_key(id_list *words, struct stack stack)
{
	must(array_reserve(words, words->count + 1 + stack.depth));
	words->items[words->count++] = stack.end;
	if (stack.depth)
		memcpy(words->items + words->count, stack.sites,
		       stack.depth * sizeof(*stack.sites));
	words->count += stack.depth;
}

uint32_t profile_add_stack(struct profile *profile, struct stack stack)
{
	id_list *words = &profile->scratch;

	words->count = 0;
	append_stack_key(words, stack);
	return must_intern(&profile->stacks, words->items, words->count * sizeof(*words->items));
}

uint32_t profile_add_named_site(struct profile *profile, uint32_t function)
{
	struct site site = {
		.module = profile->functions.items[function].module,
		.function = function,
		.first_frame = profile->frames.count,
		.frame_count = 1,
	};

	must(array_push(&profile->frames, (struct frame){function}));
	must(array_push(&profile->sites, site));
	return profile->sites.count - 1;
}

void profile_note(struct profile *profile, enum perch_note_kind kind, const char *key,
		  const char *text)
{
	struct note added = {kind, profile_string(profile, key), profile_string(profile, text)};

	array_for_each(note, &profile->notes)
		if (note->key == added.key && note->text == added.text)
			return;
	must(array_push(&profile->notes, added));
}

const char *profile_find_note(const struct profile *profile, const char *key)
{
	array_for_each(note, &profile->notes)
		if (strcmp(note->key, key) == 0)
			return note->text;
	return NULL;
}

uint32_t profile_entry(struct profile *profile, struct entry_key key)
{
	uint32_t *slot;

	if (!profile->keep_cpus)
		key.cpu = -1;
	slot = find_entry_slot(profile, &key);
	if (!*slot) {
		must(array_push(&profile->entries, (struct entry){key}));
		*slot = profile->entries.count;
	}
	return *slot - 1;
}

void profile_add_to_entry(struct profile *profile, uint32_t entry, uint64_t time_ns,
			  struct weights weights)
{
	struct weights *sum = &profile->entries.items[entry].weights;

	sum->samples += weights.samples;
	sum->period += weights.period;
	sum->time_ns += weights.time_ns;
	if (profile->keep_timeline && time_ns)
		must(array_push(&profile->moments, (struct moment){time_ns, weights.time_ns, entry,
								   (uint32_t)weights.samples}));
}

void profile_add(struct profile *profile, struct entry_key key, uint64_t time_ns,
		 struct weights weights)
{
	profile_add_to_entry(profile, profile_entry(profile, key), time_ns, weights);
}

struct stack profile_user_stack(const struct profile *profile, uint32_t id)
{
	struct stack stack = profile_stack(profile, id);

	for (; stack.depth; stack.sites++, stack.depth--)
		if (profile->modules.items[profile->sites.items[*stack.sites].module].kind !=
		    PERCH_MODULE_KERNEL)
			break;
	return stack;
}

uint32_t profile_mend_stack(struct profile *profile, uint32_t cut_id, uint32_t whole_id)
{
	struct stack cut = profile_stack(profile, cut_id), whole = profile_stack(profile, whole_id);
	size_t kernel_depth = cut.depth - profile_user_stack(profile, cut_id).depth;
	id_list sites = {0};
	uint32_t id;

	if (cut.end == PERCH_STACK_COMPLETE || whole.end != PERCH_STACK_COMPLETE)
		return cut_id;
	for (size_t i = 0; i < kernel_depth; i++)
		must(array_push(&sites, cut.sites[i]));
	for (size_t i = 0; i < whole.depth; i++)
		must(array_push(&sites, whole.sites[i]));
	id = profile_add_stack(profile, (struct stack){sites.items, sites.count, whole.end});
	array_free(&sites);
	return id;
}

void profile_stack_functions(const struct profile *profile, uint32_t id, id_list *functions)
{
	struct stack stack = profile_stack(profile, id);

	functions->count = 0;
	for (size_t i = stack.depth; i-- > 0;) {
		const struct site *site = &profile->sites.items[stack.sites[i]];

		for (uint32_t frame = site->frame_count; frame-- > 0;)
			must(array_push(functions,
					profile->frames.items[site->first_frame + frame].function));
	}
}

const char *state_name(enum state state)
{
	static const char *const names[] = {"running", "runqueue", "blocked", "unknown"};

	return names[state];
}

const char *state_frame_name(enum state state)
{
	static const char *const names[] = {NULL, "[runqueue]", "[blocked]", "[unknown state]"};

	return names[state];
}

void profile_free(struct profile *profile)
{
	array_free(&profile->events);
	array_free(&profile->modules);
	array_free(&profile->functions);
	array_free(&profile->frames);
	array_free(&profile->sites);
	array_free(&profile->threads);
	array_free(&profile->entries);
	array_free(&profile->moments);
	array_free(&profile->intervals);
	array_free(&profile->wakeups);
	array_free(&profile->calls);
	array_free(&profile->notes);
	array_free(&profile->labels);
	lock_list_free(&profile->locks);
	interner_free(&profile->strings);
	interner_free(&profile->stacks);
	interner_free(&profile->module_ids);
	interner_free(&profile->function_ids);
	interner_free(&profile->thread_ids);
	array_free(&profile->scratch);
	entry_index_free(&profile->entry_index);
	*profile = (struct profile){0};
}
