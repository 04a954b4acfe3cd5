/*
 * At a switch between two tasks with the same inherited events, the kernel exchanges their events
 * instead of stopping and starting them. A new period goes to one event and not to its copies, so
 * it would land on either task. An anchor is an idle event that is not inherited: it makes its
 * thread's events unlike those of the tasks that the thread starts. Hold open_lock.
 */
#ifndef LIB_CAPTURE_ANCHORS_H
#define LIB_CAPTURE_ANCHORS_H

#include "lib/capture/state.h"

/* Call it before the event is opened for the thread. Sets may_stray where one is lacking. */
void anchors_add(struct live_event *live, pid_t tid);

void anchors_close(struct live_event *live);

#endif
