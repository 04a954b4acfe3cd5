#include "lib/symbol/debuginfod.h"

#include <stdlib.h>

#if HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <unistd.h>

#define LOOK_UP(server, function) ((__typeof__(function) *)dlsym((server)->library, #function))

static void start(struct debuginfod *server)
{
	const char *urls = secure_getenv(DEBUGINFOD_URLS_ENV_VAR);

	server->started = true;
	if (urls && urls[0])
		server->library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
	if (server->library)
		server->client = LOOK_UP(server, debuginfod_begin)();
}

char *debuginfod_fetch(struct debuginfod *server, enum debuginfod_item item, const char *build_id)
{
	__typeof__(debuginfod_find_debuginfo) *find;
	char *path = NULL;
	int fd;

	if (!server->started)
		start(server);
	if (!server->client)
		return NULL;
	find = item == DEBUGINFOD_BINARY ? LOOK_UP(server, debuginfod_find_executable)
					 : LOOK_UP(server, debuginfod_find_debuginfo);
	/* A length of 0 says that the id is text. */
	fd = find(server->client, (const unsigned char *)build_id, 0, &path);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}

void debuginfod_stop(struct debuginfod *server)
{
	if (server->client)
		LOOK_UP(server, debuginfod_end)(server->client);
	if (server->library)
		dlclose(server->library);
}

#else

char *debuginfod_fetch(struct debuginfod *server, enum debuginfod_item item, const char *build_id)
{
	return NULL;
}

void debuginfod_stop(struct debuginfod *server)
{
}

#endif
