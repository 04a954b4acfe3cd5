/* Futex waits by lock, with their waiters and the releases that are to blame. */
#ifndef TOOL_ANALYSIS_WAITING_LOCKS_H
#define TOOL_ANALYSIS_WAITING_LOCKS_H

#include "tool/analysis/waiting/tracker.h"

/* Fills the locks of the tracker's profile when the tracker finishes. */
void observe_locks(struct tracker *tracker);

#endif
