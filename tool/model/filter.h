/* Narrowing a profile to some of its threads, functions or CPUs. */
#ifndef TOOL_MODEL_FILTER_H
#define TOOL_MODEL_FILTER_H

#include "tool/model/profile.h"

/* Each list that is not empty must have a match. All hold names or globs; ids are in decimal. */
struct filter {
	string_list comms, pids, tids, cpus;
	string_list symbols, modules; /* anywhere in the stack */
};

void filter_free(struct filter *filter);
bool filter_is_empty(const struct filter *filter);

bool name_matches(const string_list *patterns, const char *name);

/* "1234", or "2-5". False for anything else, which as a pattern matches no id. */
bool read_id_range(const char *text, long *first, long *last);
bool id_matches(const string_list *patterns, int id);

/* Takes the weight from all that does not match. False if there was some, and none is left. */
bool filter_profile(struct profile *profile, const struct filter *filter);

#endif
