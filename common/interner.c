#include "common/interner.h"

/* The slot that has the key, or the empty one where it belongs. */
static struct interner_slot *probe(const struct interner *interner, uint32_t hash, const void *key,
				   size_t size)
{
	for (size_t i = hash;; i++) {
		struct interner_slot *slot = &interner->slots[i & (interner->capacity - 1)];
		uint32_t id = slot->id_plus_one - 1;

		if (!slot->id_plus_one ||
		    (slot->hash == hash && interner_key_size(interner, id) == size &&
		     (!size || memcmp(interner_key(interner, id), key, size) == 0)))
			return slot;
	}
}

static bool grow(struct interner *interner)
{
	size_t capacity = interner->capacity ? interner->capacity * 2 : 16;
	struct interner_slot *slots = calloc(capacity, sizeof(*slots));

	if (!slots)
		return false;
	for (size_t old = 0; old < interner->capacity; old++) {
		size_t i = interner->slots[old].hash & (capacity - 1);

		if (!interner->slots[old].id_plus_one)
			continue;
		while (slots[i].id_plus_one)
			i = (i + 1) & (capacity - 1);
		slots[i] = interner->slots[old];
	}
	free(interner->slots);
	interner->slots = slots;
	interner->capacity = capacity;
	return true;
}

uint32_t intern_hashed(struct interner *interner, const void *key, size_t size, uint32_t hash)
{
	struct interner_slot *slot;
	uint32_t *copy;

	if (interner->keys.count * 4 >= interner->capacity * 3 && !grow(interner))
		return INTERN_FAILED;
	slot = probe(interner, hash, key, size);
	if (slot->id_plus_one)
		return slot->id_plus_one - 1;
	if (size > UINT32_MAX || interner->keys.count >= INT32_MAX)
		return INTERN_FAILED;
	copy = arena_alloc(&interner->arena, sizeof(*copy) + size);
	if (!copy || !array_push(&interner->keys, copy + 1))
		return INTERN_FAILED;
	copy[0] = (uint32_t)size;
	if (size)
		memcpy(copy + 1, key, size);
	*slot = (struct interner_slot){hash, (uint32_t)interner->keys.count};
	return slot->id_plus_one - 1;
}

uint32_t intern(struct interner *interner, const void *key, size_t size)
{
	return intern_hashed(interner, key, size, interner_hash(key, size));
}

uint32_t interner_guess(const struct interner *interner, uint32_t hash)
{
	for (size_t i = hash; interner->capacity; i++) {
		const struct interner_slot *slot = &interner->slots[i & (interner->capacity - 1)];

		if (!slot->id_plus_one || slot->hash == hash)
			return slot->id_plus_one - 1;
	}
	return INTERN_FAILED;
}

uint32_t interner_find(const struct interner *interner, const void *key, size_t size)
{
	if (!interner->keys.count)
		return INTERN_FAILED;
	return probe(interner, interner_hash(key, size), key, size)->id_plus_one - 1;
}

const char *intern_string(struct interner *interner, const char *text)
{
	uint32_t id = intern(interner, text, strlen(text) + 1);

	return id == INTERN_FAILED ? NULL : interner_key(interner, id);
}

void interner_free(struct interner *interner)
{
	free(interner->slots);
	array_free(&interner->keys);
	arena_free(&interner->arena);
	*interner = (struct interner){0};
}
