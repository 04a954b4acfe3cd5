/* One call site leads to the function that locks, and to another that jumps to the unlock. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int steps;

static void begin(void)
{
	pthread_mutex_lock(&lock);
	steps++;
}

static void commit(void)
{
	pthread_mutex_unlock(&lock);
}

__attribute__((noipa)) static void dispatch(void (*operation)(void))
{
	operation();
	steps++;
}

static void *work(void *unused)
{
	for (int i = 0; i < 20; i++) {
		dispatch(begin);
		usleep(5000);
		dispatch(commit);
		usleep(1000);
	}
	return unused;
}

int main(void)
{
	pthread_t other;

	pthread_create(&other, NULL, work, NULL);
	work(NULL);
	pthread_join(other, NULL);
}
