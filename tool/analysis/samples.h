/* The CPU profile: every sample, under its thread and stack. It lags until idle or finish. */
#ifndef TOOL_ANALYSIS_SAMPLES_H
#define TOOL_ANALYSIS_SAMPLES_H

#include "tool/analysis/analysis.h"
#include "tool/analysis/importer.h"

struct analysis *samples_analysis(struct perch_session *session, struct importer *importer,
				  struct profile *profile, struct time_range range);

#endif
