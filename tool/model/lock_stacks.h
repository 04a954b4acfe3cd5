/* What can be said of a lock's stacks only once they have names. */
#ifndef TOOL_MODEL_LOCK_STACKS_H
#define TOOL_MODEL_LOCK_STACKS_H

#include "tool/model/profile.h"

/*
 * Restores the function that a tail call took off a releasing stack, and joins the stacks that a
 * reader takes for one.
 */
void tidy_lock_stacks(struct profile *profile);

#endif
