/* From the name of an input to a profile, by whichever analysis fits what is in it. */
#ifndef TOOL_ANALYSIS_LOAD_H
#define TOOL_ANALYSIS_LOAD_H

#include "tool/analysis/samples.h"

/* A recording that has been read, and is still open for annotation. Zeros are none. */
struct loaded_recording {
	struct perch_session *session;
	struct importer *importer;
};

void loaded_recording_close(struct loaded_recording *recording);

struct load_options {
	struct perch_session_options session;
	struct time_range range;
	bool with_source;	       /* lines and inlined frames */
	struct loaded_recording *keep; /* if not NULL, gets the recording, to close later */
};

/* Adds a recording, or a file of folded stacks, to the profile. Dies if it cannot be read. */
void load_profile(struct profile *profile, const char *path, const struct load_options *options);

#endif
