#include "lib/event/closer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/array.h"
#include "lib/event/helper.h"

#define CLOSER_NAME "perch-closer"

static int compare_fds(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

/* Leaves the descriptors with an orphan, which exits when the pipe `release` is closed. */
static void hand_over(const int *fds, size_t count, int release)
{
	int *kept = calloc(count + 1, sizeof(*kept));
	pid_t child;
	char byte;

	if (!kept)
		return;
	memcpy(kept, fds, count * sizeof(*kept));
	kept[count++] = release;
	qsort(kept, count, sizeof(*kept), compare_fds);
	child = helper_fork(CLOSER_NAME, kept, count);
	if (child == 0) {
		if (helper_fork(CLOSER_NAME, kept, count) == 0)
			syscall(SYS_read, release, &byte, 1);
		helper_exit();
	}
	if (child > 0)
		helper_reap(child);
	free(kept);
}

/* The wait falls to whoever closes a descriptor last. */
void close_in_background(const int *fds, size_t count)
{
	int release[2];
	bool piped = pipe2(release, O_CLOEXEC) == 0;

	if (piped)
		hand_over(fds, count, release[0]);
	for (size_t i = 0; i < count; i++)
		close(fds[i]);
	if (piped) {
		close(release[0]);
		close(release[1]);
	}
}
