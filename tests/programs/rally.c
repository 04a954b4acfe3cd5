/* Two processes on one CPU pass a byte back and forth, as often as the argument says, and so do
 * little but switch. Prints the nanoseconds that it took. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

int main(int count, char **arguments)
{
	long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 1000, start_ns = now_ns();
	int there[2], back[2];
	char ball = 0;
	cpu_set_t one;
	pid_t child;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) < 0 || pipe(there) < 0 || pipe(back) < 0)
		return 1;
	child = fork();
	for (long i = 0; i < rounds; i++) {
		if (child ? write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1
			  : read(there[0], &ball, 1) != 1 || write(back[1], &ball, 1) != 1)
			return 1;
	}
	if (child && wait(NULL) == child)
		printf("%ld\n", now_ns() - start_ns);
	return 0;
}
