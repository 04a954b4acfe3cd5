#include "tool/analysis/load.h"

#include "tool/analysis/folded.h"

static void load_recording(struct profile *profile, const char *path,
			   const struct load_options *options)
{
	struct perch_file *file;
	struct perch_session *session = open_recording(path, &options->session, &file);
	struct importer *importer = importer_new(session, profile);

	analyse_file(session, file, samples_analysis(session, importer, profile, options->range));
	importer_name_sites(importer, options->with_source);
	importer_finish(importer);
	importer_free(importer);
	perch_session_free(session);
}

void load_profile(struct profile *profile, const char *path, const struct load_options *options)
{
	if (!load_folded(profile, path))
		load_recording(profile, path, options);
}
