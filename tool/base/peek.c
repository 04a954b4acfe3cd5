#include "tool/base/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

ssize_t peek(int fd, void *bytes, size_t size)
{
	off_t position = lseek(fd, 0, SEEK_CUR);
	ssize_t got;
	int copy[2];

	if (position >= 0)
		return pread(fd, bytes, size, position);
	if (pipe2(copy, O_CLOEXEC) < 0)
		return -1;
	got = TEMP_FAILURE_RETRY(tee(fd, copy[1], size, 0));
	if (got > 0)
		got = read(copy[0], bytes, (size_t)got);
	close(copy[0]);
	close(copy[1]);
	return got;
}
