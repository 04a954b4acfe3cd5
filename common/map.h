/* A hash table from any 64-bit key to a pointer that is not NULL. All zeros is an empty one. */
#ifndef COMMON_MAP_H
#define COMMON_MAP_H

#include <stdbool.h>

#include "common/hash.h"

struct map_entry {
	uint64_t key;
	void *value;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

static inline void *map_get(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;
	for (size_t i = hash_integer(key);; i++) {
		const struct map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->value || entry->key == key)
			return entry->value;
	}
}

/* Adds or replaces. False when memory runs out. */
bool map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);

void map_free(struct map *map);

/* In no order. The map must not change meanwhile. */
#define map_for_each(entry, map)                                         \
	for (struct map_entry *entry = (map)->entries;                   \
	     entry && entry < (map)->entries + (map)->capacity; entry++) \
		if (entry->value)

#endif
