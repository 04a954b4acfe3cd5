/*
 * Dropping what is recorded twice, by a thread that has both its own descriptor of an event and an
 * inherited one. For each thread, event and CPU, only the descriptor that spoke first is heard.
 */
#ifndef LIB_CAPTURE_REPEATS_H
#define LIB_CAPTURE_REPEATS_H

#include <perch/record.h>

#include "common/map.h"

#define REMEMBERED_EXITS 64

struct repeats {
	struct map threads; /* by tid */
	pid_t exited[REMEMBERED_EXITS];
	size_t exit_count;
};

/* Give it the records in time order, each with the event and the descriptor that wrote it. */
bool is_repeat(struct repeats *repeats, const struct perch_record *record, const void *event,
	       uint64_t id);

/* A task begins, or ends. Only for records that were no repeats. */
void repeats_track(struct repeats *repeats, const struct perch_record *record);

void repeats_free(struct repeats *repeats);

#endif
