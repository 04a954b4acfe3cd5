/* A line of progress on stderr: only on a terminal, and only for work that takes a while. */
#ifndef TOOL_BASE_PROGRESS_H
#define TOOL_BASE_PROGRESS_H

#include <stdint.h>

/* Cheap enough for every few thousand steps. A total of 0 is unknown. */
void progress_show(const char *activity, uint64_t done, uint64_t total);
void progress_clear(void);

/* For good: something else is using the terminal. */
void progress_disable(void);

#endif
