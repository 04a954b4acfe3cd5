/* Fetching files from the servers in DEBUGINFOD_URLS. All zeros is a client not yet started. */
#ifndef LIB_SYMBOL_DEBUGINFOD_H
#define LIB_SYMBOL_DEBUGINFOD_H

#include <stdbool.h>

struct debuginfod {
	bool started;
	void *library;
	struct debuginfod_client *client;
};

enum debuginfod_item { DEBUGINFOD_BINARY, DEBUGINFOD_DEBUG_FILE };

/* The path of a local copy, to be freed; or NULL. */
char *debuginfod_fetch(struct debuginfod *server, enum debuginfod_item item, const char *build_id);
void debuginfod_stop(struct debuginfod *server);

#endif
