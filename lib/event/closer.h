/* Closing descriptors without waiting: the kernel takes tens of milliseconds for each probe. */
#ifndef LIB_EVENT_CLOSER_H
#define LIB_EVENT_CLOSER_H

#include <stddef.h>

/* Closes them here, and leaves the wait to a short-lived process. */
void close_in_background(const int *fds, size_t count);

#endif
