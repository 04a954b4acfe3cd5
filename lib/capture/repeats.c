#include "lib/capture/repeats.h"

#include "common/array.h"

struct speaker {
	struct speaker *next; /* of the same thread */
	const void *event;
	int cpu;
	uint64_t id;
};

/* The thread whose descriptors wrote the record, or -1 if it does not say. */
static pid_t writing_thread(const struct perch_record *record)
{
	switch (record->kind) {
	case PERCH_RECORD_FORK:
		return record->task->parent_tid;
	case PERCH_RECORD_SAMPLE:
	case PERCH_RECORD_MMAP:
	case PERCH_RECORD_EXIT:
	case PERCH_RECORD_SWITCH:
		return record->tid;
	default:
		return -1;
	}
}

bool is_repeat(struct repeats *repeats, const struct perch_record *record, const void *event,
	       uint64_t id)
{
	pid_t tid = writing_thread(record);
	struct speaker *first, *speaker;

	if (tid <= 0)
		return false;
	first = map_get(&repeats->threads, (uint64_t)tid);
	for (speaker = first; speaker; speaker = speaker->next)
		if (speaker->event == event && speaker->cpu == record->cpu)
			return speaker->id != id;
	speaker = malloc(sizeof(*speaker));
	if (speaker) {
		*speaker = (struct speaker){first, event, record->cpu, id};
		if (!map_put(&repeats->threads, (uint64_t)tid, speaker))
			free(speaker);
	}
	return false;
}

static void free_speakers(struct speaker *speaker)
{
	for (struct speaker *next; speaker; speaker = next) {
		next = speaker->next;
		free(speaker);
	}
}

void repeats_track(struct repeats *repeats, const struct perch_record *record)
{
	pid_t *oldest = &repeats->exited[repeats->exit_count % REMEMBERED_EXITS];

	if (record->kind == PERCH_RECORD_FORK) {
		free_speakers(map_remove(&repeats->threads, (uint64_t)record->tid));
	} else if (record->kind == PERCH_RECORD_EXIT) {
		/* This record's own repeat is yet to come, so an older thread is forgotten. */
		free_speakers(map_remove(&repeats->threads, (uint64_t)*oldest));
		*oldest = record->tid;
		repeats->exit_count++;
	}
}

void repeats_free(struct repeats *repeats)
{
	map_for_each(entry, &repeats->threads)
		free_speakers(entry->value);
	map_free(&repeats->threads);
}
