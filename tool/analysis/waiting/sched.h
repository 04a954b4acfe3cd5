/* Who ran when: the history of stints, and its summary by thread and by CPU. */
#ifndef TOOL_ANALYSIS_WAITING_SCHED_H
#define TOOL_ANALYSIS_WAITING_SCHED_H

#include "tool/analysis/waiting/tracker.h"
#include "tool/model/table.h"

/* Start with zeros, and with the first two members if the history is wanted. */
struct schedule {
	void (*add_stint)(const struct stint *stint, void *context);
	void *context;
	struct table threads, cpus; /* filled when the tracker finishes */
};

void observe_schedule(struct tracker *tracker, struct schedule *schedule);

#endif
