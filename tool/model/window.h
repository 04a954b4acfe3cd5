/* Makes a profile of samples hold only its latest ones, so that it can be fed for ever. */
#ifndef TOOL_MODEL_WINDOW_H
#define TOOL_MODEL_WINDOW_H

#include "tool/model/profile.h"

/* Needs keep_timeline. The ids of stacks and entries do not outlast the call. */
void profile_forget_before(struct profile *profile, uint64_t time_ns);

#endif
