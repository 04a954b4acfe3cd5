#include "common/heap.h"

static bool precedes(const struct heap_item *a, const struct heap_item *b)
{
	return a->key != b->key ? a->key < b->key : a->order < b->order;
}

bool heap_push(struct heap *heap, struct heap_item item)
{
	size_t hole = heap->count;

	if (!array_push(heap, item))
		return false;
	for (; hole > 0 && precedes(&item, &heap->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap->items[hole] = heap->items[(hole - 1) / 2];
	heap->items[hole] = item;
	return true;
}

void heap_settle(struct heap *heap)
{
	struct heap_item item = heap->items[0];
	size_t hole = 0;

	for (size_t child = 1; child < heap->count; child = 2 * hole + 1) {
		if (child + 1 < heap->count &&
		    precedes(&heap->items[child + 1], &heap->items[child]))
			child++;
		if (!precedes(&heap->items[child], &item))
			break;
		heap->items[hole] = heap->items[child];
		hole = child;
	}
	heap->items[hole] = item;
}

void heap_pop(struct heap *heap)
{
	heap->items[0] = heap->items[--heap->count];
	heap_settle(heap);
}
