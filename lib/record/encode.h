/* The inverse of decoding, for records that the kernel did not write. */
#ifndef LIB_RECORD_ENCODE_H
#define LIB_RECORD_ENCODE_H

#include <perch/record.h>

#include "common/buffer.h"
#include "lib/base/perf_abi.h"

/*
 * Appends a sample, mmap (as MMAP2), comm, fork, exit, switch or lost record, laid out for
 * `attr` and carrying `id`. `stack_end` is as in record_storage.
 */
void record_encode(struct buffer *buffer, const struct perf_event_attr *attr, uint64_t id,
		   const struct perch_record *record, uint32_t stack_end);

#endif
