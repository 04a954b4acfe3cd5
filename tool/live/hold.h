/* Stopping a command once its libraries are in place, before any of its own code has run. */
#ifndef TOOL_LIVE_HOLD_H
#define TOOL_LIVE_HOLD_H

#include "tool/live/run.h"

/* Asked at that moment, and then whenever a library or another program may have been loaded. */
typedef bool hold_condition(pid_t pid, void *context);

enum hold_result {
	HOLD_MISSED, /* the run ended first */
	HOLD_ALONE,
	HOLD_AFTER_OTHERS, /* it had started threads or children, whose loads are not seen */
};

/*
 * Starts the run's command and leaves it stopped, and not traced, as soon as the condition holds.
 * Until hold_end(), the command is killed if perch exits.
 */
enum hold_result hold_command(struct run *run, hold_condition *condition, void *context);
void hold_end(void);

#endif
