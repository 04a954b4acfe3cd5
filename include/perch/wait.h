/*
 * Two events that explain the time a target spends off the CPU. Add them before the capture
 * starts.
 */
#ifndef PERCH_WAIT_H
#define PERCH_WAIT_H

#include <perch/capture.h>

PERCH_BEGIN_DECLS

/*
 * sched:sched_waking on every CPU, with only the wake-ups of target threads. The sample is the
 * waker's; one that is not a target has pid and tid -1. Needs the privilege to trace all tasks.
 */
PERCH_API struct perch_event *perch_capture_add_wakeups(struct perch_capture *capture,
							struct perch_error **error);

#define PERCH_BLOCKED_EVENT "blocked"

/*
 * An event of that name, which needs no privilege. It samples each blocked target thread when the
 * capture starts, within about 10 ms of the start of a later wait, and each second after that.
 *
 * The sample's weight is how many nanoseconds before its time the reading began: it is valid if
 * the thread has not run since. Its user registers are as they were on entry to the system call,
 * with the call's number. Where the thread may not be read, there are none, and ip is 0.
 */
PERCH_API struct perch_event *perch_capture_add_blocked(struct perch_capture *capture,
							struct perch_error **error);

PERCH_END_DECLS

#endif
