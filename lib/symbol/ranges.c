#include "lib/symbol/ranges.h"

#include "common/macros.h"

bool ranges_add(struct ranges *ranges, uint64_t start, uint64_t size, const void *item)
{
	struct range range = {start, start + MIN(size, UINT64_MAX - start), item,
			      (uint32_t)ranges->count};

	return ranges->count < UINT32_MAX && array_push(ranges, range);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

static bool is_sorted(const struct ranges *ranges)
{
	for (size_t i = 1; i < ranges->count; i++)
		if (ranges->items[i - 1].start > ranges->items[i].start)
			return false;
	return true;
}

/* The first range, from this one outwards, that ends after the address. */
static const struct range *reaching(const struct range *range, uint64_t address)
{
	for (; range->end <= address; range -= range->outer)
		if (!range->outer)
			return NULL;
	return range;
}

void ranges_index(struct ranges *ranges)
{
	if (!is_sorted(ranges))
		array_sort(ranges, compare_ranges);
	array_for_each(range, ranges) {
		const struct range *outer =
			range > ranges->items ? reaching(range - 1, range->end) : NULL;

		range->outer = outer ? (uint32_t)(range - outer) : 0;
	}
}

size_t ranges_up_to(const struct ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	size_t count = ranges_up_to(ranges, address);

	return count ? reaching(&ranges->items[count - 1], address) : NULL;
}
