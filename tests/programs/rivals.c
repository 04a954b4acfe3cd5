/* Three threads compete for one CPU. Each prints its id, and what the kernel has counted for it:
 * the nanoseconds that it ran, and that it waited in the run queue. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define RIVALS 3
#define RUN_NS 200000000L

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *compete(void *unused)
{
	char line[128], *rest;
	FILE *statistics;
	long run_ns;

	while (cpu_ns() < RUN_NS)
		for (volatile int i = 0; i < 100000; i++)
			;
	statistics = fopen("/proc/thread-self/schedstat", "r");
	if (!statistics || !fgets(line, sizeof(line), statistics))
		abort();
	fclose(statistics);
	strtol(line, &rest, 10);
	run_ns = cpu_ns();
	printf("{\"tid\": %d, \"run_ns\": %ld, \"runqueue_ns\": %ld}\n", gettid(), run_ns,
	       strtol(rest, NULL, 10));
	return unused;
}

int main(void)
{
	pthread_t threads[RIVALS];
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int i = 0; i < RIVALS; i++)
		pthread_create(&threads[i], NULL, compete, NULL);
	for (int i = 0; i < RIVALS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
