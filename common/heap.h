/* A min-heap for merging sorted runs. Equal keys come out by `order`. All zeros is empty. */
#ifndef COMMON_HEAP_H
#define COMMON_HEAP_H

#include <stdint.h>

#include "common/array.h"

struct heap_item {
	uint64_t key;
	uint64_t order;
	void *value;
};

/* items[0] is the least. Free it with array_free(). */
struct heap {
	struct heap_item *items;
	size_t count, capacity;
};

/* False when memory runs out. */
bool heap_push(struct heap *heap, struct heap_item item);
void heap_pop(struct heap *heap);

/* Restores the order after items[0] was changed. */
void heap_settle(struct heap *heap);

#endif
