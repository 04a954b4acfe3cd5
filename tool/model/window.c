#include "tool/model/window.h"

#define SWAP(a, b)                       \
	do {                             \
		__auto_type spare = (a); \
		(a) = (b);               \
		(b) = spare;             \
	} while (0)

/* A moment has no period of its own, so it stands for an even part of its entry's. */
static struct weights weights_of(const struct profile *profile, const struct moment *moment)
{
	const struct weights *whole = &profile->entries.items[moment->entry].weights;

	return (struct weights){moment->samples, whole->period / whole->samples * moment->samples};
}

/* Keeps only the entries and stacks that have moments. */
static void compact(struct profile *profile)
{
	struct profile fresh = {.keep_timeline = true, .keep_cpus = profile->keep_cpus};

	array_for_each(moment, &profile->moments) {
		struct entry_key key = profile->entries.items[moment->entry].key;

		key.stack = profile_add_stack(&fresh, profile_stack(profile, key.stack));
		profile_add(&fresh, key, moment->time_ns, weights_of(profile, moment));
	}
	SWAP(profile->stacks, fresh.stacks);
	SWAP(profile->entries, fresh.entries);
	SWAP(profile->entry_index, fresh.entry_index);
	SWAP(profile->moments, fresh.moments);
	profile_free(&fresh);
}

void profile_forget_before(struct profile *profile, uint64_t time_ns)
{
	size_t kept = 0, empty_entries = 0;

	array_for_each(moment, &profile->moments) {
		struct weights *weights = &profile->entries.items[moment->entry].weights;

		if (moment->time_ns >= time_ns) {
			profile->moments.items[kept++] = *moment;
		} else {
			weights->period -= weights_of(profile, moment).period;
			weights->samples -= moment->samples;
		}
	}
	profile->moments.count = kept;
	array_for_each(entry, &profile->entries)
		empty_entries += !entry->weights.samples;
	if (empty_entries > profile->entries.count / 2)
		compact(profile);
}
