/* A list that covers the screen for a while: the help, the notes, the threads or an annotation. */
#ifndef TOOL_OUTPUT_TERMINAL_SHEET_H
#define TOOL_OUTPUT_TERMINAL_SHEET_H

#include "common/arena.h"
#include "common/array.h"
#include "tool/output/out.h"
#include "tool/output/terminal/scroll.h"

struct sheet_line {
	const char *text;
	enum style style;
	double share; /* shown in the margin, unless it is 0 */
	uint32_t value;
};

/* All zeros is none. Its text may be untrusted. */
struct sheet {
	const char *title, *hint;
	bool has_shares;
	ARRAY(struct sheet_line) lines;
	struct scroll scroll;
	struct arena text;
};

void sheet_set_title(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2);

/* Returns the line, for setting the rest; it lasts until the next one is added. */
struct sheet_line *sheet_add(struct sheet *sheet, enum style style, const char *format, ...)
	PRINTF_LIKE(3);

/* Broken into lines that fit the screen. */
void sheet_add_paragraph(struct sheet *sheet, enum style style, const char *text);

/* Puts the cursor on the line with the largest share. */
void sheet_go_to_hottest(struct sheet *sheet);

void sheet_key(struct sheet *sheet, int key);
void sheet_draw(struct sheet *sheet);
void sheet_free(struct sheet *sheet);

#endif
