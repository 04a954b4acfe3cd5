/* Looking at the start of a file or a pipe without consuming it. */
#ifndef TOOL_BASE_PEEK_H
#define TOOL_BASE_PEEK_H

#include <sys/types.h>

/* Returns how many bytes it got, which may be fewer than there are; 0 or -1 for none. */
ssize_t peek(int fd, void *bytes, size_t size);

#endif
