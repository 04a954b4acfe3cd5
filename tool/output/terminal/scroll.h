/* The place in a list that is longer than the screen. */
#ifndef TOOL_OUTPUT_TERMINAL_SCROLL_H
#define TOOL_OUTPUT_TERMINAL_SCROLL_H

#include "common/macros.h"

struct scroll {
	size_t cursor, top;
};

/* Moves the cursor, if the key is one that does. */
bool scroll_by_key(struct scroll *scroll, int key, size_t count, int height);

/* Keeps the cursor in the list, and in view. */
void scroll_settle(struct scroll *scroll, size_t count, int height);

#endif
