/* Handlers that run at once, in a signal handler of the thread that overflowed. */
#ifndef LIB_CAPTURE_OVERFLOW_H
#define LIB_CAPTURE_OVERFLOW_H

#include "lib/capture/state.h"

/* As descriptors_open(), for an event with an on_overflow handler. */
bool overflow_open(struct live_event *live, struct perch_error **error);

/* Has its overflows reach the handler, now that the event is complete. */
void overflow_activate(struct live_event *live);

/* Returns once its handler runs in no thread, and never will again. Accepts any event. */
void overflow_remove(struct live_event *live);

#endif
