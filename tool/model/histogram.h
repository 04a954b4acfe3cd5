/* A distribution of durations in bounded memory. All zeros is an empty one. */
#ifndef TOOL_MODEL_HISTOGRAM_H
#define TOOL_MODEL_HISTOGRAM_H

#include <stdint.h>

#include "common/array.h"

struct histogram {
	uint64_t count, total_ns, min_ns, max_ns; /* exact */
	size_t first_bucket;
	ARRAY(uint64_t) buckets; /* only the range that is in use */
};

void histogram_add(struct histogram *histogram, uint64_t ns);

/* Within about 3% of the true value, for a fraction such as 0.99. 0 if it is empty. */
uint64_t histogram_percentile(const struct histogram *histogram, double fraction);

/* One bar of a chart: how many durations had from_ns <= ns < to_ns. */
struct histogram_bar {
	uint64_t from_ns, to_ns, count;
};

enum { HISTOGRAM_MAX_BARS = 65 };

/* A bar for each power of two from the shortest duration to the longest. Returns how many. */
size_t histogram_bars(const struct histogram *histogram,
		      struct histogram_bar bars[HISTOGRAM_MAX_BARS]);

void histogram_free(struct histogram *histogram);

#endif
