/* Keeps what we and our command print off a screen that is in use, and prints it afterwards. */
#ifndef TOOL_OUTPUT_TERMINAL_SPOOL_H
#define TOOL_OUTPUT_TERMINAL_SPOOL_H

/*
 * Diverts those of stdout and stderr that are terminals, and closes off a terminal on stdin.
 * Call it between screen_is_usable() and screen_open(). Exiting ends it too.
 */
void spool_begin(void);

/* Drops all but the latest output. Call it often. */
void spool_trim(void);

/* What the command prints later still is shown when we exit. */
void spool_end(void);

#endif
