#include "tool/model/batch.h"

#include "tool/base/fatal.h"
#include "tool/model/entry_index.h"

void batch_add(struct batch *batch, struct stack stack, struct entry_key key, uint64_t time_ns,
	       struct weights weights)
{
	struct batched_sample *sample = &batch->samples[batch->count++];

	*sample = (struct batched_sample){key, weights, time_ns, batch->words.count};
	append_stack_key(&batch->words, stack);
	sample->word_count = batch->words.count - sample->first_word;
	if (batch->count == BATCH_SIZE)
		batch_flush(batch);
}

static void prefetch(struct batch *batch)
{
	const struct interner *stacks = &batch->profile->stacks;
	struct batched_sample *first = batch->samples, *end = first + batch->count, *sample;

	for (sample = first; sample < end; sample++) {
		sample->hash = interner_hash(batch->words.items + sample->first_word,
					     sample->word_count * sizeof(uint32_t));
		interner_prefetch_slot(stacks, sample->hash);
	}
	for (sample = first; sample < end; sample++) {
		sample->key.stack = interner_guess(stacks, sample->hash);
		if (sample->key.stack != INTERN_FAILED) {
			__builtin_prefetch(&stacks->keys.items[sample->key.stack]);
			__builtin_prefetch(first_entry_slot(batch->profile, sample->key.stack));
		}
	}
	for (sample = first; sample < end; sample++) {
		const uint32_t *words, *slot;

		if (sample->key.stack == INTERN_FAILED)
			continue;
		words = interner_key(stacks, sample->key.stack);
		slot = first_entry_slot(batch->profile, sample->key.stack);
		__builtin_prefetch(words - 1);
		__builtin_prefetch(words + sample->word_count / 2);
		__builtin_prefetch(words + sample->word_count - 1);
		if (*slot)
			__builtin_prefetch(&batch->profile->entries.items[*slot - 1].weights);
	}
}

void batch_flush(struct batch *batch)
{
	prefetch(batch);
	for (size_t i = 0; i < batch->count; i++) {
		struct batched_sample *sample = &batch->samples[i];

		sample->key.stack = intern_hashed(
			&batch->profile->stacks, batch->words.items + sample->first_word,
			sample->word_count * sizeof(uint32_t), sample->hash);
		must(sample->key.stack != INTERN_FAILED);
		profile_add(batch->profile, sample->key, sample->time_ns, sample->weights);
	}
	batch->count = batch->words.count = 0;
}

void batch_free(struct batch *batch)
{
	batch_flush(batch);
	array_free(&batch->words);
}
