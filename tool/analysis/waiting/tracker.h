/* Follows the state of every thread through whichever scheduling records a session has. */
#ifndef TOOL_ANALYSIS_WAITING_TRACKER_H
#define TOOL_ANALYSIS_WAITING_TRACKER_H

#include "tool/analysis/samples.h"
#include "tool/analysis/waiting/roles.h"
#include "tool/analysis/waiting/syscall.h"
#include "tool/analysis/waiting/tasks.h"

struct tracker {
	struct analysis analysis;
	struct perch_session *session;
	struct importer *importer;
	struct profile *profile;
	struct tasks tasks;
	struct roles roles;
	bool wants_stacks; /* an observer sets it */

	/* For observers: the current record, and what is known of it if it is a sample. */
	const struct perch_record *record;
	struct task *task;
	const struct event_role *role;
	uint32_t stack;	     /* NO_ID if it has none */
	struct syscall call; /* that it shows the thread to be in, for a thread that waits */

	uint64_t thinned_until_ns; /* up to then, a wait may lack a stack on purpose */

	struct time_range range;

	/* The rest is the tracker's own. */
	struct perch_slot slot;
	struct syscall_reader syscalls;
	size_t events_weighed;
	bool flags_preemption;
};

/* Make it before the first record. It is an analysis, and finishing it finishes its observers. */
struct tracker *tracker_new(struct perch_session *session, struct importer *importer,
			    struct profile *profile, struct time_range range);

void tracker_observe(struct tracker *tracker, struct observer *observer);

/* Whether the session's events can show threads leaving their CPUs at all. */
bool tracker_sees_switches(const struct tracker *tracker);

#endif
