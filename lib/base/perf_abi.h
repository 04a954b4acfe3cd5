/* The perf_events ABI, with the parts that are newer than the oldest headers we build on. */
#ifndef LIB_BASE_PERF_ABI_H
#define LIB_BASE_PERF_ABI_H

#include <linux/perf_event.h>
#include <stdint.h>

#define ATTR_MAX_SIZE 256
#define ATTR_MAX_STACK_BYTES 65528
#define MMAP_BUILD_ID_SIZE 20

/* An attr with room for the fields of later kernels. */
union attr {
	struct perf_event_attr perf;
	uint64_t words[ATTR_MAX_SIZE / 8];
};

enum { ATTR_WORD_FLAGS = 5, ATTR_WORD_CONFIG3 = 16, ATTR_WORD_CONFIG4 = 17 };

#define ATTR_FLAG_DEFER_CALLCHAIN (UINT64_C(1) << 38)
#define ATTR_FLAG_DEFER_OUTPUT (UINT64_C(1) << 39)
#define BRANCH_SAMPLE_COUNTERS (UINT64_C(1) << 19)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define RECORD_CALLCHAIN_DEFERRED 22

#endif
