#include "tool/model/histogram.h"

#include <math.h>

#include "tool/base/fatal.h"

/* Each power of two is divided into this many equal buckets. */
enum { STEP_BITS = 4, STEPS = 1 << STEP_BITS };

static unsigned bit_length(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static size_t bucket_of(uint64_t ns)
{
	if (ns < STEPS)
		return ns;

	unsigned shift = bit_length(ns) - 1 - STEP_BITS;

	return (size_t)shift * STEPS + (ns >> shift);
}

static uint64_t bucket_middle(size_t bucket)
{
	if (bucket < STEPS)
		return bucket;

	size_t shift = bucket / STEPS - 1;

	return ((uint64_t)(STEPS + bucket % STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

static void widen(struct histogram *histogram, size_t bucket)
{
	size_t used = histogram->buckets.count;

	if (!used)
		histogram->first_bucket = bucket;
	if (bucket >= histogram->first_bucket) {
		must(array_extend(&histogram->buckets, bucket - histogram->first_bucket + 1));
		return;
	}

	size_t added = histogram->first_bucket - bucket;

	must(array_extend(&histogram->buckets, used + added));
	memmove(histogram->buckets.items + added, histogram->buckets.items,
		used * sizeof(uint64_t));
	memset(histogram->buckets.items, 0, added * sizeof(uint64_t));
	histogram->first_bucket = bucket;
}

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	size_t bucket = bucket_of(ns);

	if (UNLIKELY(bucket - histogram->first_bucket >= histogram->buckets.count))
		widen(histogram, bucket);
	histogram->buckets.items[bucket - histogram->first_bucket]++;
	histogram->min_ns = histogram->count ? MIN(histogram->min_ns, ns) : ns;
	histogram->max_ns = MAX(histogram->max_ns, ns);
	histogram->total_ns += ns;
	histogram->count++;
}

uint64_t histogram_percentile(const struct histogram *histogram, double fraction)
{
	double rank = ceil(fraction * (double)histogram->count);
	uint64_t seen = 0;

	if (rank >= (double)histogram->count)
		return histogram->max_ns;
	for (size_t i = 0; i < histogram->buckets.count; i++) {
		seen += histogram->buckets.items[i];
		if ((double)seen >= rank) {
			uint64_t ns = bucket_middle(histogram->first_bucket + i);

			return MIN(MAX(ns, histogram->min_ns), histogram->max_ns);
		}
	}
	return histogram->max_ns;
}

size_t histogram_bars(const struct histogram *histogram,
		      struct histogram_bar bars[HISTOGRAM_MAX_BARS])
{
	if (!histogram->count)
		return 0;

	unsigned first = bit_length(histogram->min_ns), last = bit_length(histogram->max_ns);

	for (unsigned bits = first; bits <= last && bits < HISTOGRAM_MAX_BARS; bits++)
		bars[bits - first] = (struct histogram_bar){
			.from_ns = bits ? UINT64_C(1) << (bits - 1) : 0,
			.to_ns = bits < 64 ? UINT64_C(1) << bits : UINT64_MAX,
		};
	for (size_t i = 0; i < histogram->buckets.count; i++) {
		unsigned bits = bit_length(bucket_middle(histogram->first_bucket + i));

		bars[bits - first].count += histogram->buckets.items[i];
	}
	return last - first + 1;
}

void histogram_free(struct histogram *histogram)
{
	array_free(&histogram->buckets);
	*histogram = (struct histogram){0};
}
