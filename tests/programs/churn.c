/* Starts a thread every 2 ms, each of which spins in work() for a while, until it is killed. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noinline)) static void *work(void *unused)
{
	for (long i = 0; i < 500000; i++)
		sink++;
	return unused;
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (;;) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, work, NULL) == 0)
			pthread_join(thread, NULL);
		usleep(2000);
	}
}
