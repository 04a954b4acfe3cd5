/*
 * Runs beside a live capture that has the events of wall_events.h. It has the names of static
 * locks stored, thins the stacks out in a storm of switches, and notes when recording is likely to
 * have changed the times.
 */
#ifndef TOOL_LIVE_WALL_COMPANION_H
#define TOOL_LIVE_WALL_COMPANION_H

#include "tool/analysis/analysis.h"

struct analysis *wall_companion(struct perch_session *session, bool may_thin);

#endif
