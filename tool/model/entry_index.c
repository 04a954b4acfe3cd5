#include "tool/model/entry_index.h"

#include "common/hash.h"

static bool is_entry_for(const struct profile *profile, uint32_t slot, const struct entry_key *key)
{
	return !slot || memcmp(&profile->entries.items[slot - 1].key, key, sizeof(*key)) == 0;
}

static uint32_t *probe_others(const struct profile *profile, const struct entry_key *key)
{
	const struct entry_index *index = &profile->entry_index;
	size_t i = hash_bytes(key, sizeof(*key));

	while (!is_entry_for(profile, index->others[i & (index->capacity - 1)], key))
		i++;
	return &index->others[i & (index->capacity - 1)];
}

static void grow_others(struct profile *profile, struct entry_index *index)
{
	free(index->others);
	index->capacity = MAX(index->capacity * 2, 256);
	index->others = allocate(uint32_t, index->capacity);
	for (uint32_t i = 0; i < profile->entries.count; i++)
		if (index->first_of_stack.items[profile->entries.items[i].key.stack] != i + 1)
			*probe_others(profile, &profile->entries.items[i].key) = i + 1;
}

uint32_t *find_entry_slot(struct profile *profile, const struct entry_key *key)
{
	struct entry_index *index = &profile->entry_index;
	uint32_t *slot = first_entry_slot(profile, key->stack);

	if (is_entry_for(profile, *slot, key))
		return slot;
	if (index->other_count * 2 >= index->capacity)
		grow_others(profile, index);
	slot = probe_others(profile, key);
	index->other_count += !*slot;
	return slot;
}

void entry_index_free(struct entry_index *index)
{
	array_free(&index->first_of_stack);
	free(index->others);
}
