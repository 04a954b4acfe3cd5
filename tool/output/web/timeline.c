#include "tool/output/web/timeline.h"

#include "tool/base/fatal.h"

struct lanes {
	uint32_t *of_thread;
	size_t count;
};

/* A moment or an interval. */
struct mark {
	uint64_t time_ns;
	size_t index;
};

typedef ARRAY(struct mark) mark_list;

static struct lanes assign_lanes(const struct profile *profile)
{
	struct lanes lanes = {allocate(uint32_t, profile->threads.count)};
	struct interner ids = {0};

	for (uint32_t i = 0; i < profile->threads.count; i++) {
		const struct thread *thread = &profile->threads.items[i];
		uint32_t key[] = {thread->pid, thread->tid, thread->tid < 0 ? i : 0};

		lanes.of_thread[i] = intern(&ids, key, sizeof(key));
		must(lanes.of_thread[i] != INTERN_FAILED);
	}
	lanes.count = interner_count(&ids);
	interner_free(&ids);
	return lanes;
}

static void add_mark(mark_list *marks, const struct profile *profile, uint64_t time_ns,
		     size_t index)
{
	must(array_push(marks, (struct mark){time_ns - MIN(time_ns, profile->start_ns), index}));
}

static int compare_marks(const void *first, const void *second)
{
	const struct mark *a = first, *b = second;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->index, b->index);
}

/* Sorts a lane's marks, and encodes their count and the steps between their times. */
static void encode_times(struct buffer *data, mark_list *marks)
{
	uint64_t previous_ns = 0;

	array_sort(marks, compare_marks);
	buffer_add_uleb(data, marks->count);
	array_for_each(mark, marks) {
		buffer_add_uleb(data, mark->time_ns - previous_ns);
		previous_ns = mark->time_ns;
	}
}

static void encode_moments(struct buffer *data, const struct profile *profile, struct lanes lanes,
			   const uint32_t *entry_ids)
{
	mark_list *marks = allocate(mark_list, lanes.count);

	for (size_t i = 0; i < profile->moments.count; i++) {
		const struct moment *moment = &profile->moments.items[i];
		uint32_t thread = profile->entries.items[moment->entry].key.thread;

		add_mark(&marks[lanes.of_thread[thread]], profile, moment->time_ns, i);
	}
	buffer_add_uleb(data, profile->moments.count);
	for (mark_list *lane = marks; lane < marks + lanes.count; lane++) {
		encode_times(data, lane);
		array_for_each(mark, lane) {
			const struct moment *moment = &profile->moments.items[mark->index];

			buffer_add_uleb(data, entry_ids[moment->entry]);
			buffer_add_uleb(data, moment->samples);
			buffer_add_uleb(data, moment->weight_ns);
		}
		array_free(lane);
	}
	free(marks);
}

static void encode_intervals(struct buffer *data, const struct profile *profile, struct lanes lanes,
			     const uint32_t *stack_ids)
{
	mark_list *marks = allocate(mark_list, lanes.count);

	for (size_t i = 0; i < profile->intervals.count; i++) {
		const struct interval *interval = &profile->intervals.items[i];

		add_mark(&marks[lanes.of_thread[interval->thread]], profile, interval->start_ns, i);
	}
	buffer_add_uleb(data, profile->intervals.count);
	for (mark_list *lane = marks; lane < marks + lanes.count; lane++) {
		encode_times(data, lane);
		array_for_each(mark, lane) {
			const struct interval *interval = &profile->intervals.items[mark->index];
			uint64_t start_ns = profile->start_ns + mark->time_ns;

			buffer_add_uleb(data, interval->end_ns - MIN(interval->end_ns, start_ns));
			buffer_add_uleb(data, interval->state);
			buffer_add_uleb(data, interval->stack == NO_ID
						      ? 0
						      : stack_ids[interval->stack] + 1);
		}
		array_free(lane);
	}
	free(marks);
}

void encode_timeline(struct buffer *data, const struct profile *profile, const uint32_t *entry_ids,
		     const uint32_t *stack_ids)
{
	struct lanes lanes = assign_lanes(profile);

	buffer_add_uleb(data, lanes.count);
	for (size_t i = 0; i < profile->threads.count; i++)
		buffer_add_uleb(data, lanes.of_thread[i]);
	encode_moments(data, profile, lanes, entry_ids);
	encode_intervals(data, profile, lanes, stack_ids);
	free(lanes.of_thread);
}
