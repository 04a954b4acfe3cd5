/* The consumer's side of a capture: from the queue to decoded records in time order. */
#ifndef LIB_CAPTURE_DELIVER_H
#define LIB_CAPTURE_DELIVER_H

#include "lib/session/source.h"

/* The `next` of source_operations. */
enum perch_next deliver_next(void *source, int timeout_ms, struct record_storage *storage,
			     struct perch_error **error);

#endif
