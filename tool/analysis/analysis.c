#include "tool/analysis/analysis.h"

#include "tool/base/fatal.h"
#include "tool/base/progress.h"

#define RECORDS_PER_PROGRESS 2048

void analysis_finish(struct analysis *analysis)
{
	for (struct analysis *next; analysis; analysis = next) {
		next = analysis->next;
		if (analysis->finish)
			analysis->finish(analysis);
	}
}

struct perch_session *new_session(const struct perch_session_options *options)
{
	struct perch_error *error = NULL;
	struct perch_session *session = perch_session_new(options, &error);

	if (!session)
		die_error(error);
	return session;
}

struct perch_slot reserve_slot(struct perch_session *session, enum perch_scope scope, size_t size,
			       const struct perch_slot_options *options)
{
	struct perch_error *error = NULL;
	struct perch_slot slot = perch_session_reserve(session, scope, size, options, &error);

	if (error)
		die_error(error);
	return slot;
}

struct perch_session *open_recording(const char *path, const struct perch_session_options *options,
				     struct perch_file **file)
{
	struct perch_session *session = new_session(options);
	struct perch_error *error = NULL;

	*file = perch_file_open(session, path, &error);
	if (!*file)
		die_error(error);
	return session;
}

void analyse_file(struct perch_session *session, struct perch_file *file, struct analysis *analysis)
{
	const struct perch_file_state *status = perch_file_status(file);
	const struct perch_record *record;
	struct perch_error *error = NULL;

	for (size_t count = 0; perch_session_next(session, &record, &error) == PERCH_NEXT_RECORD;
	     count++) {
		analysis_add(analysis, record);
		if (count % RECORDS_PER_PROGRESS == 0)
			progress_show("reading", status->read_bytes, status->size_bytes);
	}
	progress_clear();
	if (error)
		die_error(error);
	analysis_finish(analysis);
}
