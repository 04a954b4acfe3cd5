/* Gives each futex word a dense id. Processes that share the memory get the same one. */
#ifndef TOOL_ANALYSIS_WAITING_FUTEX_WORDS_H
#define TOOL_ANALYSIS_WAITING_FUTEX_WORDS_H

#include <perch/perch.h>

/* Make it before the session's first record. */
struct futex_words *futex_words_new(struct perch_session *session);
void futex_words_free(struct futex_words *words);

/* Give it every record, for the mappings, forks and execs. */
void futex_words_follow(struct futex_words *words, const struct perch_record *record);

/* `is_private`: the operation has FUTEX_PRIVATE_FLAG. */
uint32_t futex_word(struct futex_words *words, struct perch_process *process, uint64_t address,
		    bool is_private);

#endif
