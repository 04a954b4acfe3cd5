/* The places where a binary and its debug data may be. Each search gives NULL if it finds none. */
#ifndef LIB_SYMBOL_SEARCH_H
#define LIB_SYMBOL_SEARCH_H

#include <limits.h>

#include "lib/symbol/debuginfod.h"
#include "lib/symbol/elf_image.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct search {
	const char *root;	   /* what the binary's path is under; "" for our own root */
	const char *path;	   /* of the binary */
	struct debuginfod *server; /* NULL to stay off the network */
};

/* False if the result is too long to be a path. */
bool format_path(char path[static PATH_MAX], const char *format, ...) PRINTF_LIKE(2);

/* A binary that is no longer at its path: in perf's build-id cache, or on the server. */
struct elf_image *search_binary(const struct search *search, const char *build_id);

struct elf_image *search_debug_file(const struct search *search, const struct elf_image *binary);

/* The file into which dwz moved what `debug` shares with others. */
struct elf_image *search_shared_debug_file(const struct search *search,
					   const struct elf_image *debug, const char *name,
					   const char *build_id);

/* The file `name` of an entry in perf's build-id cache. */
bool perf_cache_path(char path[static PATH_MAX], const char *build_id, const char *name);

#endif
