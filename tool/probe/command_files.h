/* The programs and libraries that a command line names, and so may come to run. */
#ifndef TOOL_PROBE_COMMAND_FILES_H
#define TOOL_PROBE_COMMAND_FILES_H

#include "common/arena.h"
#include "common/array.h"

typedef ARRAY(const char *) path_list;

/* Adds its real path, if it is a program or a library for this machine. */
void add_if_binary(path_list *paths, struct arena *arena, const char *path);

/* Looks at each argument, and each word within one as in sh -c, here and in PATH. */
void add_command_files(path_list *paths, struct arena *arena, const char *const *arguments);

#endif
