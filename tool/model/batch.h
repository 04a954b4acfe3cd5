/*
 * Adding samples a few dozen at a time. Finding one's stack and entry takes four loads, each of
 * which needs the last and usually misses the cache; in a batch those of all samples overlap.
 */
#ifndef TOOL_MODEL_BATCH_H
#define TOOL_MODEL_BATCH_H

#include "tool/model/profile.h"

#define BATCH_SIZE 32

struct batched_sample {
	struct entry_key key; /* its stack is only a guess */
	struct weights weights;
	uint64_t time_ns;
	uint32_t first_word, word_count, hash;
};

/* Start with {profile}. */
struct batch {
	struct profile *profile;
	struct batched_sample samples[BATCH_SIZE];
	size_t count;
	id_list words;
};

/* As profile_add_stack() and profile_add(), but the profile may not have it until a flush. */
void batch_add(struct batch *batch, struct stack stack, struct entry_key key, uint64_t time_ns,
	       struct weights weights);

void batch_flush(struct batch *batch);

/* Flushes it too. */
void batch_free(struct batch *batch);

#endif
