/*
 * Known answers for counters: `counted WORK N [wait]`. Two threads and a child process each do the
 * work N times, so the answer is 3N. With "wait", one of the threads is already running when it
 * prints a line and waits for one.
 *
 *   sleep    a context switch      move   a migration, between the first two CPUs allowed
 *   touch    a page fault          call   a call of visit(), and both sites of counted:visited
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *work;
static int times, cpus[2];
static pthread_barrier_t go;
volatile int visits;

static inline __attribute__((always_inline)) void only_inlined(void)
{
	visits = visits + 1;
}

__attribute__((noinline)) void visit(void)
{
	DTRACE_PROBE(counted, visited);
	only_inlined();
	DTRACE_PROBE(counted, visited);
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static void touch_a_page(void)
{
	volatile char *page =
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*page = 1;
	munmap((void *)page, 1);
}

static void *do_work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (int i = 0; i < times; i++)
		if (!strcmp(work, "sleep"))
			usleep(200);
		else if (!strcmp(work, "move"))
			move_to(cpus[i % 2]);
		else if (!strcmp(work, "touch"))
			touch_a_page();
		else
			visit();
	return NULL;
}

static void *do_work_later(void *name)
{
	pthread_barrier_wait(&go);
	return do_work(name);
}

int main(int argc, char **argv)
{
	pthread_t early, late;
	cpu_set_t allowed;
	int status = 1;

	work = argv[1];
	times = atoi(argv[2]);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	pthread_barrier_init(&go, NULL, 2);
	if (pthread_create(&early, NULL, do_work_later, "early") != 0)
		return 1;
	if (argc > 3 && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() == EOF))
		return 1;
	pthread_barrier_wait(&go);
	pthread_join(early, NULL);
	if (pthread_create(&late, NULL, do_work, "late") != 0)
		return 1;
	pthread_join(late, NULL);
	if (fork() == 0)
		_exit(do_work("child") != NULL);
	wait(&status);
	return status != 0;
}
