/* The wall-clock profile: every moment of every thread's life, under a state and a stack. */
#ifndef TOOL_ANALYSIS_WAITING_WALL_H
#define TOOL_ANALYSIS_WAITING_WALL_H

#include "tool/analysis/waiting/tracker.h"

/* Fills the tracker's profile, the samples of the cpu view included. */
void observe_wall(struct tracker *tracker);

#endif
