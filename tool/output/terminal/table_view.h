/* Draws the terminal view's main screen: what is shown, the outline, and the keys. */
#ifndef TOOL_OUTPUT_TERMINAL_TABLE_VIEW_H
#define TOOL_OUTPUT_TERMINAL_TABLE_VIEW_H

#include "tool/output/terminal/browser.h"

/* How many lines of the outline fit. */
int table_view_height(void);

void table_view_draw(struct browser *browser);

#endif
