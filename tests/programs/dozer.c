/* Says that it is ready, and then waits for good: in doze() for input, and in starve() for a mutex.
 * A third thread idles. Each byte of input is echoed. The frame of doze() is larger than a switch
 * copies. */
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

pthread_mutex_t taken = PTHREAD_MUTEX_INITIALIZER, pool_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t pool_wakeup = PTHREAD_COND_INITIALIZER;
static volatile int sink;

static NOINLINE void *starve(void *unused)
{
	pthread_setname_np(pthread_self(), "starving");
	pthread_mutex_lock(&taken);
	sink++;
	return unused;
}

static NOINLINE void *idle(void *unused)
{
	pthread_setname_np(pthread_self(), "idler");
	pthread_mutex_lock(&pool_lock);
	while (!sink)
		pthread_cond_wait(&pool_wakeup, &pool_lock);
	return unused;
}

NOINLINE void doze(void)
{
	char buffer[40000] = "\n";

	while (write(1, buffer, 1) == 1 && read(0, buffer, 1) == 1)
		;
}

int main(void)
{
	pthread_t thread;

	pthread_mutex_lock(&taken);
	pthread_create(&thread, NULL, starve, NULL);
	pthread_create(&thread, NULL, idle, NULL);
	doze();
	return sink;
}
