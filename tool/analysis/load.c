#include "tool/analysis/load.h"

#include "tool/analysis/folded.h"
#include "tool/analysis/waiting/locks.h"
#include "tool/analysis/waiting/wall.h"
#include "tool/base/fatal.h"
#include "tool/model/blind_spots.h"
#include "tool/model/lock_stacks.h"

static struct analysis *fitting_analysis(struct perch_session *session, struct importer *importer,
					 struct profile *profile, struct time_range range)
{
	struct tracker *tracker;

	if (!is_wall_session(session))
		return samples_analysis(session, importer, profile, range);
	tracker = tracker_new(session, importer, profile, range);
	observe_wall(tracker);
	observe_locks(tracker);
	return &tracker->analysis;
}

void loaded_recording_close(struct loaded_recording *recording)
{
	importer_free(recording->importer);
	perch_session_free(recording->session);
}

static void load_recording(struct profile *profile, const char *path,
			   const struct load_options *options)
{
	struct perch_file *file;
	struct perch_session *session = open_recording(path, &options->session, &file);
	struct importer *importer = importer_new(session, profile);

	analyse_file(session, file, fitting_analysis(session, importer, profile, options->range));
	check_time_range(session, options->range);
	importer_name_sites(importer, options->with_source);
	importer_finish(importer);
	tidy_lock_stacks(profile);
	if (options->keep)
		*options->keep = (struct loaded_recording){session, importer};
	else
		loaded_recording_close(&(struct loaded_recording){session, importer});
}

void load_profile(struct profile *profile, const char *path, const struct load_options *options)
{
	if (!load_folded(profile, path))
		load_recording(profile, path, options);
	else if (options->range.start_ns || options->range.end_ns)
		die("cannot apply --time to %s: folded stacks have no times; leave it out", path);
	note_unnamed_jit(profile);
}
