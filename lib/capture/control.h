/* Acting on an event that is open. */
#ifndef LIB_CAPTURE_CONTROL_H
#define LIB_CAPTURE_CONTROL_H

#include "lib/capture/descriptors.h"

/* Whether an overflow is within stop_after. The last one disables the event. */
bool control_count_overflow(struct live_event *live);

/* With open_lock held, and its handler removed. */
void control_close(struct live_event *live, struct closing *closing);

#endif
