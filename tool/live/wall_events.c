#include "tool/live/wall_events.h"

#include <stdio.h>

#include "tool/analysis/analysis.h"
#include "tool/analysis/waiting/roles.h"
#include "tool/analysis/waiting/syscall.h"
#include "tool/base/fatal.h"

/*
 * Every switch pays for this copy, so it is smaller than that of a CPU sample. A deeper stack is
 * completed from frame pointers, or by the sampler of blocked threads.
 */
#define SWITCH_STACK_BYTES (16 * 1024)

/* A prime, so that it keeps step with no short cycle of waits. */
#define THINNED_PERIOD 17

/*
 * The futex operations that can end a wait: 1, 3, 5 and 7, then 4 and 12, then 10. A filter cannot
 * mask off the flags that go with them, but it can test single bits.
 */
#define FUTEX_RELEASES              \
	"(op & 1 && !(op & 8)) || " \
	"(op & 4 && !(op & 3)) || " \
	"(op & 8 && op & 2 && !(op & 5))"

/* Clears the error. Returns whether privilege was lacking, which one note says for all events. */
static bool note_failure(struct perch_session *session, const char *key, const char *consequence,
			 struct perch_error **error)
{
	bool refused = *error && (*error)->code == PERCH_ERROR_PERMISSION;

	if (*error && !refused)
		note_degradation(session, key, "%s: %s", consequence, (*error)->message);
	perch_error_free(*error);
	*error = NULL;
	return refused;
}

static void note_privilege(struct perch_session *session, bool stacks, bool wakeups, bool releases)
{
	const char *gains[3];
	size_t count = 0;

	if (stacks)
		gains[count++] = "stacks for waits under about 10 ms";
	if (wakeups)
		gains[count++] =
			"wakers, and run-queue time after a wake-up (now counted as blocked)";
	if (releases)
		gains[count++] =
			"blame for locks, and which semaphores are locks (now all count as idle)";
	if (count)
		note_degradation(session, "wall-privilege", "root would add %s%s%s%s%s", gains[0],
				 count > 1 ? "; " : "", count > 1 ? gains[1] : "",
				 count > 2 ? "; " : "", count > 2 ? gains[2] : "");
}

static void add_clock_if_missing(struct perch_session *session, struct perch_capture *capture,
				 enum perch_stacks stacks)
{
	struct roles roles = {.session = session};
	struct perch_error *error = NULL;

	roles_update(&roles);
	roles_free(&roles);
	if (!roles.present[ROLE_CLOCK] &&
	    !perch_capture_add(capture, NULL, PERCH_OPTIONS(event, .stacks = stacks), &error))
		die_error(error);
}

void wall_events_add(struct perch_session *session, struct perch_capture *capture,
		     const struct perch_target_options *target, enum perch_stacks stacks,
		     uint32_t stack_bytes)
{
	struct perch_event_options options =
		*PERCH_OPTIONS(event, .period = 1, .stacks = stacks,
			       .stack_bytes = stack_bytes ? stack_bytes : SWITCH_STACK_BYTES);
	bool no_stacks = false, no_releases = false, no_wakeups;
	struct perch_error *error = NULL;

	if (stacks != PERCH_STACKS_NONE) {
		add_clock_if_missing(session, capture, stacks);
		options.filter = FUTEX_RELEASES;
		perch_capture_add(capture, "syscalls:sys_enter_futex", &options, &error);
		no_releases = note_failure(session, "wall-releases", "locks have no blame", &error);

		/* Unlike sched:sched_switch, this needs no tracefs, and names no other task. */
		options.filter = NULL;
		options.user_registers = syscall_registers();
		if (perch_capture_add(capture, "context-switches:k", &options, &error)) {
			options.period = THINNED_PERIOD;
			options.disabled = true;
			perch_capture_add(capture, "context-switches:k", &options, &error);
		}
		no_stacks =
			note_failure(session, "wall-stacks", "only long waits have stacks", &error);
	}
	perch_capture_add_wakeups(capture, &error);
	no_wakeups = note_failure(session, "wall-wakeups",
				  "the wait for a CPU after a wake-up counts as blocked", &error);
	if (!perch_capture_add_blocked(capture, &error))
		die_error(error);
	note_privilege(session, no_stacks, no_wakeups, no_releases);
	if (target->cpus)
		note_degradation(session, "wall-cpus",
				 "only CPUs %s were recorded: time on the others counts as waiting",
				 target->cpus);
}
