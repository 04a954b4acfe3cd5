#include "lib/event/helper.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/error.h"

static sigset_t block_signals(void)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	return before;
}

bool helper_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		   struct perch_error **error)
{
	sigset_t mask = block_signals();
	int errnum = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (errnum)
		return fail_with(
			error, PERCH_ERROR_LIMIT, errnum, NULL,
			"cannot start a thread: out of memory or of tasks; raise the limits "
			"(ulimit -u, ulimit -v)");
	pthread_setname_np(*thread, name);
	return true;
}

static void close_between(unsigned first, unsigned end)
{
	struct rlimit limit;

	if (first >= end || syscall(SYS_close_range, first, end - 1, 0) == 0 ||
	    getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	for (unsigned fd = first; fd < MIN(end, limit.rlim_cur); fd++)
		syscall(SYS_close, fd);
}

pid_t helper_fork(const char *name, const int *kept_fds, size_t count)
{
	sigset_t mask = block_signals();
	pid_t pid = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
	unsigned next = 0;

	if (pid != 0) {
		pthread_sigmask(SIG_SETMASK, &mask, NULL);
		return pid;
	}
	syscall(SYS_prctl, PR_SET_NAME, name, 0L, 0L, 0L);
	for (size_t i = 0; i < count; next = (unsigned)kept_fds[i++] + 1)
		close_between(next, (unsigned)kept_fds[i]);
	close_between(next, UINT_MAX);
	return 0;
}

void helper_exit(void)
{
	for (;;)
		syscall(SYS_exit_group, 0);
}

void helper_reap(pid_t pid)
{
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WALL));
}
