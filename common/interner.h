/* Gives each distinct string of bytes a dense id, from 0, and keeps one copy. Zeros are empty. */
#ifndef COMMON_INTERNER_H
#define COMMON_INTERNER_H

#include <stdint.h>

#include "common/arena.h"
#include "common/array.h"
#include "common/hash.h"

#define INTERN_FAILED UINT32_MAX

struct interner_slot {
	uint32_t hash;
	uint32_t id_plus_one;
};

struct interner {
	struct interner_slot *slots;
	size_t capacity;
	ARRAY(const uint32_t *) keys; /* each points just past its size */
	struct arena arena;
};

/* A new key gets the id that interner_count() had. INTERN_FAILED when memory runs out. */
uint32_t intern(struct interner *interner, const void *key, size_t size);

/* INTERN_FAILED if the key is not there. */
uint32_t interner_find(const struct interner *interner, const void *key, size_t size);

/* The one lasting copy of a string, or NULL when memory runs out. */
const char *intern_string(struct interner *interner, const char *text);

static inline size_t interner_count(const struct interner *interner)
{
	return interner->keys.count;
}

/* The copy never moves, and is aligned to 4 bytes. */
static inline const void *interner_key(const struct interner *interner, uint32_t id)
{
	return interner->keys.items[id];
}

static inline size_t interner_key_size(const struct interner *interner, uint32_t id)
{
	return interner->keys.items[id][-1];
}

/* The steps of intern(), for a caller that overlaps the cache misses of several keys. */
static inline uint32_t interner_hash(const void *key, size_t size)
{
	return (uint32_t)hash_bytes(key, size);
}

static inline void interner_prefetch_slot(const struct interner *interner, uint32_t hash)
{
	if (interner->capacity)
		__builtin_prefetch(&interner->slots[hash & (interner->capacity - 1)]);
}

/* The id of some key with that hash, or INTERN_FAILED. */
uint32_t interner_guess(const struct interner *interner, uint32_t hash);
uint32_t intern_hashed(struct interner *interner, const void *key, size_t size, uint32_t hash);

void interner_free(struct interner *interner);

#endif
