/* The part of a profile that is being looked at. */
#ifndef TOOL_MODEL_SELECTION_H
#define TOOL_MODEL_SELECTION_H

#include "common/macros.h"
#include "tool/base/text.h"
#include "tool/model/profile.h"

enum view { VIEW_CPU, VIEW_WALL, VIEW_OFFCPU };

struct selection {
	enum view view;	 /* cpu weighs in samples, the others in nanoseconds */
	uint32_t event;	 /* in the cpu view */
	uint32_t thread; /* or NO_ID for all */
};

/* 0 for an entry that is not selected. */
static inline uint64_t selected_weight(const struct selection *selection, const struct entry *entry)
{
	if (selection->thread != NO_ID && entry->key.thread != selection->thread)
		return 0;
	if (selection->view == VIEW_CPU)
		return entry->key.event == selection->event ? entry->weights.samples : 0;
	if (selection->view == VIEW_OFFCPU && entry->key.state == STATE_RUNNING)
		return 0;
	return entry->weights.time_ns;
}

/* All threads, the first event that has samples, and the wall view if there is one. */
struct selection default_selection(const struct profile *profile);

const char *view_name(enum view view);

/* NULL in the views that weigh time. */
const char *selected_event_name(const struct profile *profile, const struct selection *selection);

/* "1,234" or "1.23 ms", under "Samples" or "Time". */
struct short_text weight_text(const struct selection *selection, uint64_t weight);
const char *weight_title(const struct selection *selection);

/* Whether its periods are nanoseconds. */
bool event_counts_time(const char *name);

/* How good the selected stacks are. */
struct coverage {
	uint64_t weight;
	uint64_t period; /* in the cpu view */
	uint64_t complete_weight;
	enum perch_stack_end main_reason; /* for the rest */
};

struct coverage selection_coverage(const struct profile *profile,
				   const struct selection *selection);

#endif
