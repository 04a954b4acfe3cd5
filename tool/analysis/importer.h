/* Carries the threads and stacks of a session over into a profile. Addresses are named last. */
#ifndef TOOL_ANALYSIS_IMPORTER_H
#define TOOL_ANALYSIS_IMPORTER_H

#include <perch/perch.h>

#include "tool/model/profile.h"

/* Make it before the session's first record. The analyses of one session share one. */
struct importer *importer_new(struct perch_session *session, struct profile *profile);
void importer_free(struct importer *importer);

uint32_t import_event(struct importer *importer, struct perch_event *event);
uint32_t import_thread(struct importer *importer, struct perch_thread *thread);
uint32_t import_site(struct importer *importer, const struct perch_location *location);

/* Such as that of perch_session_stack(). */
uint32_t import_stack(struct importer *importer, const struct perch_stack *stack);

/* The same, not yet added to the profile. Valid until the next call of either. */
struct stack import_sites(struct importer *importer, const struct perch_stack *stack);

/* The location behind a site of this session. */
const struct perch_location *importer_location(const struct importer *importer, uint32_t site);

/* Names the sites that are new since the last call; until then they have no function or frames. */
void importer_name_sites(struct importer *importer, bool with_source);

/* After the last record: adds the session's origin, totals and notes to the profile. */
void importer_finish(struct importer *importer);

#endif
