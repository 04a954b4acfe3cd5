/* The events of a session as a recording describes them, and their records as it holds them. */
#ifndef LIB_FILE_STORED_EVENTS_H
#define LIB_FILE_STORED_EVENTS_H

#include <perch/stack.h>

#include "common/arena.h"
#include "common/buffer.h"
#include "lib/record/decode.h"

struct stored_event {
	const struct perch_event *source;
	union attr attr;
	const uint64_t *ids;
	size_t id_count; /* at least 1 */
	bool stores_stack_end;
};

/* Start with zeros. */
struct stored_events {
	ARRAY(struct stored_event) list;
	size_t attr_size;
	bool one_id_each; /* records get their event's one id in place of the kernel's */
	ARRAY(uint64_t) callchain;
	struct arena arena;
};

/* False when memory runs out. */
bool stored_events_init(struct stored_events *events, struct perch_session *session,
			bool keep_stacks, bool for_pipe);
void stored_events_free(struct stored_events *events);

/* These append to `out`. A sample's event must be in the list. */
void store_sample(struct stored_events *events, struct buffer *out,
		  const struct record_storage *current, const struct perch_stack *stack);
void store_sideband(const struct stored_events *events, struct buffer *out,
		    const struct perch_record *record);

#endif
