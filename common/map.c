#include "common/map.h"

#include <stdlib.h>

/* The entry that has the key, or the empty one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
	for (size_t i = hash_integer(key);; i++) {
		struct map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->value || entry->key == key)
			return entry;
	}
}

static bool grow(struct map *map)
{
	struct map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 8};

	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return false;
	map_for_each(entry, map)
		*probe(&grown, entry->key) = *entry;
	free(map->entries);
	*map = grown;
	return true;
}

bool map_put(struct map *map, uint64_t key, void *value)
{
	struct map_entry *entry;

	if (map->count * 3 >= map->capacity * 2 && !grow(map))
		return false;
	entry = probe(map, key);
	map->count += !entry->value;
	*entry = (struct map_entry){key, value};
	return true;
}

void *map_remove(struct map *map, uint64_t key)
{
	struct map_entry *entry = map->count ? probe(map, key) : NULL;
	size_t mask = map->capacity - 1, hole;
	void *value = entry ? entry->value : NULL;

	if (!value)
		return NULL;
	/* Move back each later entry that the hole would cut off from its home. */
	hole = (size_t)(entry - map->entries);
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - hash_integer(map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return value;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){0};
}
