/* Reaching the files of processes in other mount namespaces, even after they have gone. */
#ifndef LIB_SYMBOL_ROOTS_H
#define LIB_SYMBOL_ROOTS_H

#include <sys/types.h>

#include "common/array.h"

/* A directory that is held open. `path` leads to it for as long as that lasts. */
struct held_directory {
	dev_t device;
	ino_t inode, mount_namespace;
	int fd;
	char path[sizeof("/proc/self/fd/2147483647")];
};

/* All zeros is an empty one. */
struct roots {
	ARRAY(struct held_directory *) held;
	size_t descriptors;
};

/* A lasting path to what `pid` calls `directory`: that itself if we share it. NULL if unknown. */
const char *roots_directory(struct roots *roots, pid_t pid, const char *directory);

/* Whether one more descriptor may stay open. Most of the limit is left for the events. */
bool roots_take_descriptor(struct roots *roots);
void roots_close_descriptor(struct roots *roots, int fd);

void roots_free(struct roots *roots);

#endif
