/* The full-screen terminal. However the program ends, the terminal is left as it was found. */
#ifndef TOOL_OUTPUT_TERMINAL_SCREEN_H
#define TOOL_OUTPUT_TERMINAL_SCREEN_H

#include "tool/output/out.h"

/* Keys are bytes, or these. */
enum {
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 0x1b,
	PRESS_BACKSPACE = 0x7f,
	PRESS_NOTHING = 0x100,
	PRESS_REDRAW, /* the size has changed, or the key means nothing to us */
	PRESS_HANGUP,
	PRESS_UP,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
};

/* Call it first. It finds the terminal on stdout without changing it, or says what is wrong. */
bool screen_is_usable(const char **reason);

void screen_open(void);
void screen_close(void);

int screen_rows(void);
int screen_columns(void);

/* Unless it waits, gives PRESS_NOTHING when there is no key. */
int screen_key(bool wait);

void screen_erase(void);

/* Starts a row. An inverted one is a bar across the screen. */
void screen_row(int row, bool inverted);

/* Untrusted text, escaped, and cut short at the edge of the screen. */
void screen_text(enum style style, const char *text);

/* The same in exactly `width` columns; on their right if it is negative. */
void screen_field(enum style style, int width, const char *text);

void screen_show(void);

#endif
