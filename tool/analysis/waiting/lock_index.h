/* From a futex call to its lock. Addresses are those of the tracker's current record's process. */
#ifndef TOOL_ANALYSIS_WAITING_LOCK_INDEX_H
#define TOOL_ANALYSIS_WAITING_LOCK_INDEX_H

#include "tool/analysis/waiting/futex_words.h"
#include "tool/analysis/waiting/ledger.h"
#include "tool/analysis/waiting/tracker.h"

/* Start with the first three members. It owns the words. */
struct lock_index {
	const struct tracker *tracker;
	struct ledger *ledger;
	struct futex_words *words;
	ARRAY(struct stack_clues) clues;
	ARRAY(struct account *) by_word;
	struct map by_lock; /* by the word of a lock's address, and its kind */
};

/* The stack is one from ledger_plain_stack(). */
struct lock_clues clues_of(struct lock_index *index, uint32_t stack);

/* NULL if nobody has waited there. */
struct account *account_at(struct lock_index *index, struct futex_wait call);

/* These open an account if there is none. The second gathers waits whose address is unknown. */
struct account *find_account(struct lock_index *index, struct lock_clues clues,
			     struct futex_wait call);
struct account *account_of_stack(struct lock_index *index, uint32_t stack);

void lock_index_free(struct lock_index *index);

#endif
