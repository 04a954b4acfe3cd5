/* Remembers the entries that recent samples went to, by fingerprint. Zeros are empty. */
#ifndef TOOL_MODEL_ENTRY_CACHE_H
#define TOOL_MODEL_ENTRY_CACHE_H

#include "tool/model/profile.h"

struct entry_cache {
	struct cache_line *lines;
};

/* NO_ID if the fingerprint, which is never 0, is new or forgotten. */
uint32_t entry_cache_find(const struct entry_cache *cache, uint64_t fingerprint);

void entry_cache_put(struct entry_cache *cache, uint64_t fingerprint, uint32_t entry);

/* Leaves it empty. */
void entry_cache_free(struct entry_cache *cache);

#endif
