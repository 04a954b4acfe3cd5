/* What perch adds to perf.data: tagged chunks, in type-65 records and under one feature bit. */
#ifndef LIB_FILE_EXTENSION_H
#define LIB_FILE_EXTENSION_H

#include <perch/base.h>

#define EXTENSION_RECORD_TYPE 65
#define EXTENSION_FEATURE_BIT 200

/*
 * Applies the payload of such a record or feature to the session, which already has its events.
 * Bytes without our magic are ignored. False if they are ours, and damaged.
 */
bool extension_load(struct perch_session *session, const void *bytes, size_t size);

#endif
