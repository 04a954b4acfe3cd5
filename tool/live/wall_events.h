/* What a capture needs to account for all the time of its targets, as far as privilege allows. */
#ifndef TOOL_LIVE_WALL_EVENTS_H
#define TOOL_LIVE_WALL_EVENTS_H

#include <perch/perch.h>

/*
 * For a capture with switch records, after the events that sample the CPU. What cannot be had
 * becomes a note. Without stacks there are only the times. A `stack_bytes` of 0 is the default.
 */
void wall_events_add(struct perch_session *session, struct perch_capture *capture,
		     const struct perch_target_options *target, enum perch_stacks stacks,
		     uint32_t stack_bytes);

#endif
