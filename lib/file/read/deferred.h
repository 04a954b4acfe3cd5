/*
 * Joins samples to the user callchains that the kernel writes later, on the way back to user
 * space. Records queue up behind a sample that waits, so that their order is kept.
 */
#ifndef LIB_FILE_DEFERRED_H
#define LIB_FILE_DEFERRED_H

#include "common/macros.h"
#include "lib/record/decode.h"

struct held_list {
	struct held *first, *last;
};

/* All zeros is empty. */
struct deferred {
	struct held_list queue;
	struct map awaited; /* by cookie */
	size_t queued_bytes, overdue_bytes;
	struct held *given;
	ARRAY(uint64_t) joined;
	bool out_of_memory;
};

static inline bool awaits_callchain(const struct perch_record *record)
{
	const struct perch_sample *sample = record->sample;

	/* The marker is followed by the cookie. */
	return record->kind == PERCH_RECORD_SAMPLE && sample->callchain_length >= 2 &&
	       sample->callchain[sample->callchain_length - 2] == CONTEXT_USER_DEFERRED;
}

/* Queues a copy of the record. */
void deferred_hold(struct deferred *deferred, const struct perch_record *record);

/* Takes a RECORD_CALLCHAIN_DEFERRED. */
void deferred_supply(struct deferred *deferred, const struct perf_event_header *header);

/* Lets every sample go, with or without its user callchain. */
void deferred_give_up(struct deferred *deferred);

/* Decodes the first record of the queue, unless it must wait or there is none. */
bool deferred_next(struct deferred *deferred, const struct event_table *table,
		   struct record_storage *storage);

void deferred_free(struct deferred *deferred);

#endif
