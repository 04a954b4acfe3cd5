#include "tool/model/filter.h"

#include <fnmatch.h>

#include "tool/base/fatal.h"
#include "tool/model/runtime.h"

enum { HAS_SYMBOL = 1, HAS_MODULE = 2 };

bool name_matches(const string_list *patterns, const char *name)
{
	/* Names such as operator[] and [vdso] look like globs. */
	array_for_each(pattern, patterns)
		if (name && (strcmp(*pattern, name) == 0 || fnmatch(*pattern, name, 0) == 0 ||
			     strcmp(*pattern, without_glibc_prefix(name)) == 0))
			return true;
	return !patterns->count;
}

void filter_free(struct filter *filter)
{
	array_free(&filter->comms);
	array_free(&filter->pids);
	array_free(&filter->tids);
	array_free(&filter->cpus);
	array_free(&filter->symbols);
	array_free(&filter->modules);
}

bool filter_is_empty(const struct filter *filter)
{
	return !(filter->comms.count || filter->pids.count || filter->tids.count ||
		 filter->cpus.count || filter->symbols.count || filter->modules.count);
}

bool read_id_range(const char *text, long *first, long *last)
{
	char *end;

	*first = *last = strtol(text, &end, 10);
	if (end != text && end[0] == '-' && end[1])
		*last = strtol(end + 1, &end, 10);
	return end != text && !*end && *first <= *last;
}

bool id_matches(const string_list *patterns, int id)
{
	long first, last;

	array_for_each(pattern, patterns)
		if (read_id_range(*pattern, &first, &last) && first <= id && id <= last)
			return true;
	return !patterns->count;
}

static bool *match_threads(const struct profile *profile, const struct filter *filter)
{
	bool *matches = allocate(bool, profile->threads.count);

	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct thread *thread = &profile->threads.items[i];

		matches[i] = name_matches(&filter->comms, thread->comm) &&
			     id_matches(&filter->pids, thread->pid) &&
			     id_matches(&filter->tids, thread->tid);
	}
	return matches;
}

static uint8_t *match_sites(const struct profile *profile, const struct filter *filter)
{
	uint8_t *by_function = allocate(uint8_t, profile->functions.count);
	uint8_t *by_site = allocate(uint8_t, profile->sites.count);

	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct function *function = &profile->functions.items[i];
		const struct module *module = &profile->modules.items[function->module];

		if (name_matches(&filter->symbols, function->name))
			by_function[i] |= HAS_SYMBOL;
		if (name_matches(&filter->modules, module->name) ||
		    name_matches(&filter->modules, module->path))
			by_function[i] |= HAS_MODULE;
	}
	for (size_t i = 0; i < profile->sites.count; i++) {
		const struct site *site = &profile->sites.items[i];

		for (uint32_t frame = 0; frame < site->frame_count; frame++)
			by_site[i] |= by_function[profile->frames.items[site->first_frame + frame]
							  .function];
	}
	free(by_function);
	return by_site;
}

static bool stack_matches(struct stack stack, const uint8_t *sites, unsigned wanted)
{
	for (size_t i = 0; i < stack.depth && wanted; i++)
		wanted &= ~sites[stack.sites[i]];
	return !wanted;
}

static bool has_weight(const struct entry *entry)
{
	return entry->weights.samples || entry->weights.time_ns;
}

bool filter_profile(struct profile *profile, const struct filter *filter)
{
	unsigned wanted =
		(filter->symbols.count ? HAS_SYMBOL : 0) | (filter->modules.count ? HAS_MODULE : 0);
	bool *threads = match_threads(profile, filter), any_left = !profile->entries.count;
	uint8_t *sites = match_sites(profile, filter);

	array_for_each(entry, &profile->entries) {
		if (threads[entry->key.thread] && id_matches(&filter->cpus, entry->key.cpu) &&
		    (!wanted ||
		     stack_matches(profile_stack(profile, entry->key.stack), sites, wanted)))
			any_left = true;
		else
			entry->weights = (struct weights){0};
	}
	array_keep_if(moment, &profile->moments,
		      has_weight(&profile->entries.items[moment->entry]));
	array_keep_if(interval, &profile->intervals, threads[interval->thread]);
	array_keep_if(wakeup, &profile->wakeups, threads[wakeup->waker] && threads[wakeup->woken]);
	array_keep_if(call, &profile->calls, threads[call->thread]);
	free(threads);
	free(sites);
	return any_left;
}
