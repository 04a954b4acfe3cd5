/* The files that have probes in them, and whether the target loads those or others. */
#ifndef TOOL_PROBE_PROBED_FILES_H
#define TOOL_PROBE_PROBED_FILES_H

#include <sys/stat.h>

#include "tool/probe/image.h"

struct probed_file {
	const struct image_file *file;
	int fd;
	struct stat status; /* when it was pinned */
	bool has_entries;   /* not only the exits of tail calls */
	bool was_loaded;    /* during the run */
	bool has_namesake;  /* a file of its name was loaded, which is another or has changed */
};

typedef ARRAY(struct probed_file) probed_file_list;

/*
 * Each new thread needs probes of its own, and by then the path may lead to nothing, or to other
 * code. The descriptor always leads to this file. The result is valid until the next call.
 */
struct probed_file *pin_file(probed_file_list *files, const struct image_file *file);

/* A process has mapped code from that path. */
void notice_load(probed_file_list *files, pid_t pid, const char *path);
void probed_files_free(probed_file_list *files);

#endif
