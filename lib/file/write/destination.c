#include "lib/file/write/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/io.h"

#define FILE_MODE 0600

static bool cannot_write(const char *path, int errnum, struct perch_error **error)
{
	if (errnum == EPIPE)
		return fail_with(error, PERCH_ERROR_SYSTEM, errnum, path,
				 "cannot write the recording: its reader has gone; "
				 "let it read to the end");
	return fail_errno(error, errnum, path, "cannot write %s",
			  strcmp(path, "-") == 0 ? "to standard output" : path);
}

static bool use_stream(struct destination *destination, int fd, struct perch_error **error)
{
	if (fd < 0)
		return cannot_write(destination->path, errno, error);
	destination->fd = fd;
	destination->is_stream = true;
	return !isatty(fd) ||
	       fail(error, PERCH_ERROR_USAGE,
		    "cannot write a recording to a terminal: it is binary; use a file or a pipe");
}

/* Such as /dev/stdout, which stands for an open file and must never be renamed. */
static bool is_descriptor_link(const char *path)
{
	struct stat status;

	return (strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0) &&
	       lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

/* Trying is the only check that covers permissions, read-only mounts and quotas alike. */
static bool try_directory(const char *path, struct perch_error **error)
{
	const char *slash = strrchr(path, '/');
	char probe[PATH_MAX + sizeof(".perch-XXXXXX")];
	int fd;

	snprintf(probe, sizeof(probe), "%.*s.perch-XXXXXX", slash ? (int)(slash + 1 - path) : 0,
		 path);
	fd = mkostemp(probe, O_CLOEXEC);
	if (fd < 0)
		return cannot_write(path, errno, error);
	unlink(probe);
	close(fd);
	return true;
}

bool destination_prepare(struct destination *destination, const char *path,
			 struct perch_error **error)
{
	struct stat status;

	*destination = (struct destination){.path = strdup(path), .fd = -1};
	if (!destination->path)
		return fail_memory(error);
	if (!*path)
		return fail(error, PERCH_ERROR_USAGE, "the recording's name is empty; give one");
	if (strcmp(path, "-") == 0)
		return use_stream(destination, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), error);
	if (stat(path, &status) < 0)
		return errno == ENOENT ? try_directory(path, error)
				       : cannot_write(path, errno, error);
	if (S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode))
		return fail_with(error, PERCH_ERROR_SYSTEM, 0, path,
				 "cannot write %s: it is a %s; name a file", path,
				 S_ISDIR(status.st_mode) ? "directory" : "disk");
	if (S_ISREG(status.st_mode) && !is_descriptor_link(path))
		return try_directory(path, error);
	return use_stream(destination, open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY),
			  error);
}

/* A symbolic link is moved like a file, and so is never written through. */
static bool move_aside(const char *path, struct perch_error **error)
{
	char old[PATH_MAX + sizeof(".old")];
	struct stat status;

	if (lstat(path, &status) < 0)
		return true;
	if (status.st_size == 0)
		return unlink(path) == 0 || cannot_write(path, errno, error);
	snprintf(old, sizeof(old), "%s.old", path);
	return rename(path, old) == 0 ||
	       fail_errno(error, errno, path, "cannot keep the earlier %s as %s", path, old);
}

bool destination_create(struct destination *destination, struct perch_error **error)
{
	if (destination->is_stream)
		return true;
	if (!move_aside(destination->path, error))
		return false;
	destination->fd =
		open(destination->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
	return destination->fd >= 0 || cannot_write(destination->path, errno, error);
}

bool destination_write(struct destination *destination, uint64_t offset, const void *bytes,
		       size_t size, struct perch_error **error)
{
	if ((destination->is_stream || lseek(destination->fd, (off_t)offset, SEEK_SET) >= 0) &&
	    write_all(destination->fd, bytes, size))
		return true;
	return cannot_write(destination->path, errno, error);
}

bool destination_close(struct destination *destination, struct perch_error **error)
{
	/* A network file system may report a full disk only now. */
	bool closed = destination->fd < 0 || close(destination->fd) == 0 ||
		      cannot_write(destination->path, errno, error);

	free(destination->path);
	*destination = (struct destination){.fd = -1};
	return closed;
}
