/* Finding an entry by its key. A slot holds the entry's id plus one, or 0. */
#ifndef TOOL_MODEL_ENTRY_INDEX_H
#define TOOL_MODEL_ENTRY_INDEX_H

#include "tool/base/fatal.h"
#include "tool/model/profile.h"

static inline uint32_t *first_entry_slot(struct profile *profile, uint32_t stack)
{
	id_list *slots = &profile->entry_index.first_of_stack;

	must(array_extend(slots, (size_t)stack + 1));
	return &slots->items[stack];
}

/* The slot that has the key, or the empty one that it must now be put in. */
uint32_t *find_entry_slot(struct profile *profile, const struct entry_key *key);

void entry_index_free(struct entry_index *index);

#endif
