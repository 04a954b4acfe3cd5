#include "lib/symbol/roots.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/macros.h"
#include "lib/symbol/search.h"

#define SHARE_OF_DESCRIPTORS 8
#define MAX_DESCRIPTORS 1024

bool roots_take_descriptor(struct roots *roots)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
	    roots->descriptors >= MIN(limit.rlim_cur / SHARE_OF_DESCRIPTORS, MAX_DESCRIPTORS))
		return false;
	roots->descriptors++;
	return true;
}

void roots_close_descriptor(struct roots *roots, int fd)
{
	if (fd >= 0)
		close(fd);
	roots->descriptors--;
}

/* `process` is a name in /proc. */
static bool identify(const char *process, const char *directory, struct held_directory *identity)
{
	struct stat status, mounts;
	char path[PATH_MAX];

	if (!format_path(path, "/proc/%s/ns/mnt", process) || stat(path, &mounts) != 0 ||
	    !format_path(path, "/proc/%s/root%s", process, directory) || stat(path, &status) != 0)
		return false;
	*identity = (struct held_directory){status.st_dev, status.st_ino, mounts.st_ino};
	return true;
}

static bool is_same(const struct held_directory *a, const struct held_directory *b)
{
	return a->device == b->device && a->inode == b->inode &&
	       a->mount_namespace == b->mount_namespace;
}

static const char *hold(struct roots *roots, const struct held_directory *identity,
			const char *path)
{
	struct held_directory *held;
	int fd;

	if (!roots_take_descriptor(roots))
		return NULL;
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	held = fd < 0 ? NULL : malloc(sizeof(*held));
	if (!held || !array_push(&roots->held, held)) {
		roots_close_descriptor(roots, fd);
		free(held);
		return NULL;
	}
	*held = *identity;
	held->fd = fd;
	snprintf(held->path, sizeof(held->path), "/proc/self/fd/%d", fd);
	return held->path;
}

const char *roots_directory(struct roots *roots, pid_t pid, const char *directory)
{
	char process[sizeof("-2147483648")], path[PATH_MAX];
	struct held_directory theirs, ours;

	snprintf(process, sizeof(process), "%d", pid);
	if (!identify(process, directory, &theirs))
		return NULL;
	if (identify("self", directory, &ours) && is_same(&theirs, &ours))
		return directory;
	array_for_each(held, &roots->held)
		if (is_same(*held, &theirs))
			return (*held)->path;
	return format_path(path, "/proc/%s/root%s", process, directory) ? hold(roots, &theirs, path)
									: NULL;
}

void roots_free(struct roots *roots)
{
	array_for_each(held, &roots->held) {
		close((*held)->fd);
		free(*held);
	}
	array_free(&roots->held);
}
