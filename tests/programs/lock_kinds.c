/* One wait on each kind of futex, all at once. In each, hold_NAME() keeps await_NAME() waiting for
 * about 100 ms. Prints the nanoseconds that each waiter measured, and the address of its lock. */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define HOLD_US 100000
#define FUTEX_WAITV_NUMBER 449
#define FUTEX_SIZE_32 2

struct scene {
	const char *name;
	void (*hold)(struct scene *scene), (*await)(struct scene *scene);
	const void *lock;
	atomic_int held, waiting;
	long waited_ns;
	pthread_t holder, waiter;
};

pthread_mutex_t plain_mutex = PTHREAD_MUTEX_INITIALIZER, timed_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t expiring_mutex = PTHREAD_MUTEX_INITIALIZER, pi_mutex, *heap_mutex;
struct {
	char padding[0x28];
	pthread_mutex_t mutex;
} config = {.mutex = PTHREAD_MUTEX_INITIALIZER};
pthread_rwlock_t read_lock = PTHREAD_RWLOCK_INITIALIZER, write_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_mutex_t condition_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
sem_t work_semaphore, guard_semaphore;
pthread_barrier_t barrier;
uint32_t bitset_word, requeue_from, requeue_to, vector_first, vector_second;
static pthread_mutex_t *shared_views[2];
static volatile int sink;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static struct timespec in_ms(long ms)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_nsec += ms * 1000000;
	return (struct timespec){time.tv_sec + time.tv_nsec / 1000000000,
				 time.tv_nsec % 1000000000};
}

static void futex(uint32_t *word, int operation, long value, long second, uint32_t *other,
		  long third)
{
	syscall(SYS_futex, word, operation, value, second, other, third);
}

/* Lets the waiter come, and keeps it waiting. */
static __attribute__((noinline)) void dawdle(struct scene *scene)
{
	scene->held = 1;
	while (!scene->waiting)
		usleep(1000);
	usleep(HOLD_US);
	sink++;
}

static __attribute__((noinline)) void *sleep_briefly(void *unused)
{
	usleep(HOLD_US);
	return unused;
}

/* Touching the sink keeps each frame on the stack: no tail call. */
#define SCENE(name, holding, awaiting)                                   \
	__attribute__((noinline)) void hold_##name(struct scene *scene)  \
	{                                                                \
		holding;                                                 \
		sink++;                                                  \
	}                                                                \
	__attribute__((noinline)) void await_##name(struct scene *scene) \
	{                                                                \
		awaiting;                                                \
		sink++;                                                  \
	}
#define HOLD(mutex) (pthread_mutex_lock(mutex), dawdle(scene), pthread_mutex_unlock(mutex))
#define PASS(mutex) (pthread_mutex_lock(mutex), pthread_mutex_unlock(mutex))

SCENE(mutex, HOLD(&plain_mutex), PASS(&plain_mutex))
SCENE(member, HOLD(&config.mutex), PASS(&config.mutex))
SCENE(heap, HOLD(heap_mutex), PASS(heap_mutex))
SCENE(pi, HOLD(&pi_mutex), PASS(&pi_mutex))
SCENE(timed, HOLD(&timed_mutex), {
	struct timespec deadline = in_ms(60000);

	pthread_mutex_timedlock(&timed_mutex, &deadline);
})
SCENE(expiring, (pthread_mutex_lock(&expiring_mutex), scene->held = 1), {
	struct timespec deadline = in_ms(HOLD_US / 1000);

	pthread_mutex_timedlock(&expiring_mutex, &deadline);
})
SCENE(read, (pthread_rwlock_wrlock(&read_lock), dawdle(scene), pthread_rwlock_unlock(&read_lock)),
      pthread_rwlock_rdlock(&read_lock))
SCENE(write,
      (pthread_rwlock_wrlock(&write_lock), dawdle(scene), pthread_rwlock_unlock(&write_lock)),
      pthread_rwlock_wrlock(&write_lock))
SCENE(condition, (dawdle(scene), PASS(&condition_mutex), pthread_cond_signal(&condition)),
      (pthread_mutex_lock(&condition_mutex), pthread_cond_wait(&condition, &condition_mutex)))
SCENE(work, (dawdle(scene), sem_post(&work_semaphore)), sem_wait(&work_semaphore))
SCENE(guard,
      (dawdle(scene), sem_post(&guard_semaphore), usleep(HOLD_US / 2), sem_wait(&guard_semaphore)),
      sem_wait(&guard_semaphore))
SCENE(barrier, (dawdle(scene), pthread_barrier_wait(&barrier)), pthread_barrier_wait(&barrier))
SCENE(join, scene->held = 1, {
	pthread_t sleeper;

	pthread_create(&sleeper, NULL, sleep_briefly, NULL);
	pthread_join(sleeper, NULL);
})
SCENE(bitset, (dawdle(scene), futex(&bitset_word, FUTEX_WAKE_BITSET_PRIVATE, 1, 0, NULL, 4)),
      futex(&bitset_word, FUTEX_WAIT_BITSET_PRIVATE, 0, 0, NULL, 4))
SCENE(requeue,
      (dawdle(scene), futex(&requeue_from, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, &requeue_to, 0),
       usleep(HOLD_US), futex(&requeue_to, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0)),
      futex(&requeue_from, FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0))
SCENE(vector, (dawdle(scene), futex(&vector_second, FUTEX_WAKE_PRIVATE, 1, 0, NULL, 0)), {
	uint64_t waits[2][3] = {0};

	for (int i = 0; i < 2; i++) {
		waits[i][1] = (uintptr_t)(i ? &vector_second : &vector_first);
		waits[i][2] = FUTEX_SIZE_32 | FUTEX_PRIVATE_FLAG;
	}
	syscall(FUTEX_WAITV_NUMBER, waits, 2, 0, NULL, 0);
})
SCENE(shared, HOLD(shared_views[0]), PASS(shared_views[1]))

static void *hold(void *scene)
{
	((struct scene *)scene)->hold(scene);
	return NULL;
}

static void *await(void *argument)
{
	struct scene *scene = argument;
	long start_ns;

	while (!scene->held)
		usleep(1000);
	scene->waiting = 1;
	start_ns = now_ns();
	scene->await(scene);
	scene->waited_ns = now_ns() - start_ns;
	/* It now holds the semaphore, for which its first holder waits. */
	if (scene->lock == &guard_semaphore) {
		usleep(HOLD_US);
		sem_post(&guard_semaphore);
	}
	return NULL;
}

/* Two processes reach one mutex at different addresses. */
static struct scene *play_shared_scene(void)
{
	int memory = memfd_create("lock", 0), access = PROT_READ | PROT_WRITE;
	struct scene *scene = mmap(NULL, sizeof(*scene), access, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	if (ftruncate(memory, sizeof(pthread_mutex_t)) < 0)
		abort();
	for (int i = 0; i < 2; i++)
		shared_views[i] =
			mmap(NULL, sizeof(pthread_mutex_t), access, MAP_SHARED, memory, 0);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(shared_views[0], &attributes);
	*scene = (struct scene){"shared", hold_shared, await_shared, shared_views[1]};
	if (fork() == 0) {
		await(scene);
		_exit(0);
	}
	hold(scene);
	wait(NULL);
	return scene;
}

static void print_scene(const char *before, const struct scene *scene)
{
	printf("%s\"%s\": {\"wait_ns\": %ld, \"address\": %lu}", before, scene->name,
	       scene->waited_ns, (unsigned long)scene->lock);
}

static void prepare_locks(void)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&pi_mutex, &attributes);
	heap_mutex = calloc(1, sizeof(*heap_mutex));
	sem_init(&work_semaphore, 0, 0);
	sem_init(&guard_semaphore, 0, 0);
	pthread_barrier_init(&barrier, NULL, 2);
}

#define CAST(name, lock)                               \
	{                                              \
#name, hold_##name, await_##name, lock \
	}

int main(void)
{
	prepare_locks();

	struct scene scenes[] = {
		CAST(mutex, &plain_mutex),
		CAST(member, &config.mutex),
		CAST(heap, heap_mutex),
		CAST(pi, &pi_mutex),
		CAST(timed, &timed_mutex),
		CAST(expiring, &expiring_mutex),
		CAST(read, &read_lock),
		CAST(write, &write_lock),
		CAST(condition, &condition),
		CAST(work, &work_semaphore),
		CAST(guard, &guard_semaphore),
		CAST(barrier, &barrier),
		CAST(join, NULL),
		CAST(bitset, &bitset_word),
		CAST(requeue, &requeue_from),
		CAST(vector, &vector_second),
	};
	struct scene *end = scenes + sizeof(scenes) / sizeof(*scenes);

	print_scene("{", play_shared_scene());
	for (struct scene *scene = scenes; scene < end; scene++) {
		pthread_create(&scene->holder, NULL, hold, scene);
		pthread_create(&scene->waiter, NULL, await, scene);
	}
	for (struct scene *scene = scenes; scene < end; scene++) {
		pthread_join(scene->waiter, NULL);
		pthread_join(scene->holder, NULL);
		print_scene(", ", scene);
	}
	puts("}");
	return 0;
}
