/* Stands for the user's program in the docs. It serves for a moment, or for ever if given a word.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t db_lock = PTHREAD_MUTEX_INITIALIZER;
atomic_int stop;

NOINLINE void spin(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		;
}

NOINLINE void slow_compact(void)
{
	pthread_mutex_lock(&db_lock);
	usleep(15000);
	pthread_mutex_unlock(&db_lock);
	spin(5000000);
}

static void *serve(void *unused)
{
	while (!stop) {
		pthread_mutex_lock(&db_lock);
		spin(1000);
		pthread_mutex_unlock(&db_lock);
		usleep(1000);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	pthread_create(&worker, NULL, serve, NULL);
	for (int i = 0; i < 5 || argc > 1; i++)
		slow_compact();
	stop = 1;
	return pthread_join(worker, NULL);
}
