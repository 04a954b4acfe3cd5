/* The spool is a file in memory, not a pipe, so that the command never has to wait for us. */
#include "tool/output/terminal/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool/base/fatal.h"
#include "tool/base/progress.h"
#include "tool/base/text.h"

#define KEPT_BYTES ((off_t)256 * 1024)

static int spool_fd;
static off_t replayed_size;
static int originals[STDERR_FILENO + 1]; /* 0 for a stream that was left alone */

static void end_for_good(void)
{
	/* A process that outlives us must not fill the memory with what nobody will read. */
	fcntl(spool_fd, F_ADD_SEALS, F_SEAL_GROW);
	spool_end();
}

void spool_begin(void)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	spool_fd = memfd_create("perch-output", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (nothing < 0 || spool_fd < 0 || fcntl(spool_fd, F_SETFL, O_APPEND) < 0)
		die("cannot keep output off the screen: %s; use --stdio", strerror(errno));
	progress_disable();
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		int copy = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;

		if (copy >= 0 && dup2(fd == STDIN_FILENO ? nothing : spool_fd, fd) >= 0)
			originals[fd] = copy;
	}
	close(nothing);
	atexit(end_for_good);
}

static off_t spool_size(void)
{
	struct stat status;

	return fstat(spool_fd, &status) == 0 ? status.st_size : 0;
}

void spool_trim(void)
{
	off_t surplus = spool_size() - KEPT_BYTES;

	if (surplus > 0)
		fallocate(spool_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, surplus);
}

static void replay(void)
{
	off_t end = spool_size(), dropped = end - KEPT_BYTES - replayed_size;
	char bytes[BUFSIZ];
	ssize_t size;

	if (dropped > 0) {
		say("%s of the command's output were dropped; redirect it to keep it all",
		    size_text(dropped).text);
		replayed_size += dropped;
	}
	while (replayed_size < end &&
	       (size = pread(spool_fd, bytes, sizeof(bytes), replayed_size)) > 0) {
		fwrite(bytes, 1, size, stdout);
		replayed_size += size;
	}
	fflush(stdout);
}

void spool_end(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (originals[fd]) {
			dup2(originals[fd], fd);
			close(originals[fd]);
			originals[fd] = 0;
		}
	}
	replay();
}
