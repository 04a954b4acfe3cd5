#include "tool/analysis/samples.h"

#include <linux/perf_event.h>

#include "tool/base/fatal.h"
#include "tool/model/batch.h"

struct samples {
	struct analysis analysis;
	const struct perch_totals *totals;
	struct perch_session *session;
	struct importer *importer;
	struct time_range range;
	struct batch batch;
	bool may_skid;
};

/* A timer or a tracepoint is where it says; a hardware counter's interrupt comes late. */
static bool may_skid(const struct perch_record *record)
{
	uint32_t type = perch_event_attr(record->event)->type;

	return !record->sample->exact_ip &&
	       (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
		(type >= PERF_TYPE_MAX && !strstr(perch_event_name(record->event), "probe")));
}

static void add_record(struct analysis *analysis, const struct perch_record *record)
{
	struct samples *samples = (struct samples *)analysis;
	struct entry_key key = {.cpu = record->cpu, .mode = record->mode};

	if (record->kind != PERCH_RECORD_SAMPLE ||
	    !time_range_has(samples->range, samples->totals, record->time_ns))
		return;
	key.thread = import_thread(samples->importer, record->thread);
	key.event = import_event(samples->importer, record->event);
	if (!batch_add(&samples->batch, perch_session_stack_fingerprint(samples->session), key,
		       record->time_ns, (struct weights){1, record->sample->period}))
		batch_give_stack(
			&samples->batch,
			import_sites(samples->importer, perch_session_stack(samples->session)));
	samples->may_skid = samples->may_skid || may_skid(record);
}

static void flush(struct analysis *analysis)
{
	batch_finish(&((struct samples *)analysis)->batch);
}

static void finish(struct analysis *analysis)
{
	struct samples *samples = (struct samples *)analysis;

	batch_finish(&samples->batch);
	if (samples->may_skid)
		profile_note(samples->batch.profile, PERCH_NOTE_DEGRADED, "skid",
			     "addresses may have skid: a sample can land a few instructions after "
			     "its cause; the :p modifier asks the processor for exact ones");
	free(samples);
}

struct analysis *samples_analysis(struct perch_session *session, struct importer *importer,
				  struct profile *profile, struct time_range range)
{
	struct samples *samples = allocate(struct samples, 1);
	struct perch_event *event;

	*samples = (struct samples){{add_record, flush, finish},
				    perch_session_totals(session),
				    session,
				    importer,
				    range,
				    {profile}};
	/* In the recording's order, whichever has a sample first. */
	for (size_t i = 0; (event = perch_session_event(session, i)); i++)
		import_event(importer, event);
	return &samples->analysis;
}
