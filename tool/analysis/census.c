#include "tool/analysis/census.h"

#include "tool/base/fatal.h"

struct counter {
	struct analysis analysis;
	struct perch_session *session;
	struct census *census;
};

static void add(struct analysis *analysis, const struct perch_record *record)
{
	struct census *census = ((struct counter *)analysis)->census;
	size_t index;

	if (record->kind != PERCH_RECORD_SAMPLE)
		return;
	index = perch_event_index(record->event);
	must(array_extend(&census->events, index + 1));
	census->events.items[index].samples++;
	census->events.items[index].period += record->sample->period;
	census->modes[record->mode < MODE_COUNT ? record->mode : PERCH_MODE_UNKNOWN]++;
	census->exact_ip += record->sample->exact_ip;
}

static void finish(struct analysis *analysis)
{
	struct counter *counter = (struct counter *)analysis;
	size_t count = 0;

	while (perch_session_event(counter->session, count))
		count++;
	must(array_extend(&counter->census->events, count));
	free(counter);
}

struct analysis *census_analysis(struct perch_session *session, struct census *census)
{
	struct counter *counter = allocate(struct counter, 1);

	*counter = (struct counter){{.add = add, .finish = finish}, session, census};
	return &counter->analysis;
}
