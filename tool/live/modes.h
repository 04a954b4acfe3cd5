/* --all-user and --all-kernel: one modifier for every event. */
#ifndef TOOL_LIVE_MODES_H
#define TOOL_LIVE_MODES_H

#include "common/buffer.h"
#include "tool/cli/command.h"

struct mode_options {
	bool all_user, all_kernel;
};

extern const struct option_spec mode_option_specs[];

/* Appends a list of events to the text, each with the modifier. Dies if one cannot take it. */
void add_events_in_mode(struct buffer *text, const char *events, const struct mode_options *mode);

#endif
