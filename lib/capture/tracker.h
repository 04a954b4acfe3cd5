/*
 * The hidden event that reports tasks, mappings and switches. Its records bear the id of the
 * session's first event, which may thus be disabled or closed like any other. Hold open_lock.
 */
#ifndef LIB_CAPTURE_TRACKER_H
#define LIB_CAPTURE_TRACKER_H

#include "lib/capture/state.h"

/* Its records will be laid out as those of `first` are. */
struct live_event *tracker_open(const struct live_event *first, struct perch_error **error);

/* Makes it the capture's. False when memory runs out. */
bool tracker_adopt(struct live_event *tracker, struct perch_event *first);

void tracker_close(struct live_event *tracker);

#endif
