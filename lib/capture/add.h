/* Adding events to a capture: all those of a spec, or none. */
#ifndef LIB_CAPTURE_ADD_H
#define LIB_CAPTURE_ADD_H

#include "lib/capture/descriptors.h"

/* Closes and frees an event whose handler was removed. Hold open_lock. */
void live_event_free(struct live_event *live, struct closing *closing);

#endif
