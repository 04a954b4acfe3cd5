/* Giving each task that a target starts its own descriptors of the events it cannot inherit. */
#ifndef LIB_CAPTURE_PROBES_H
#define LIB_CAPTURE_PROBES_H

#include "lib/capture/state.h"

/* Both are called without open_lock, and may be repeated. */
bool probes_follow(struct perch_capture *capture, struct perch_error **error);
void probes_unfollow(struct perch_capture *capture);

#endif
