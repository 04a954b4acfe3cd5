#include "tool/model/locks.h"

#include "tool/model/profile.h"

const char *lock_kind_name(enum lock_kind kind)
{
	static const char *const names[] = {
		[LOCK_FUTEX] = "futex",	      [LOCK_MUTEX] = "mutex",
		[LOCK_RWLOCK] = "rwlock",     [LOCK_ONCE] = "once",
		[LOCK_CONDITION] = "condvar", [LOCK_SEMAPHORE] = "semaphore",
		[LOCK_BARRIER] = "barrier",   [LOCK_JOIN] = "join",
		[LOCK_PARK] = "park",	      [LOCK_ATOMIC] = "atomic",
	};

	return names[kind];
}

void lock_share_add(struct lock_share *sum, struct lock_share more)
{
	sum->thread =
		!(sum->count || sum->wait_ns) || sum->thread == more.thread ? more.thread : NO_ID;
	sum->count += more.count;
	sum->wait_ns += more.wait_ns;
}

/* A blame starts with its share, so this orders both. */
static int compare_shares(const void *left, const void *right)
{
	const struct lock_share *a = left, *b = right;

	return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns)
					: COMPARE(a->stack, b->stack);
}

static int compare_activities(const void *left, const void *right)
{
	return COMPARE(((const struct lock_activity *)right)->wait_ns,
		       ((const struct lock_activity *)left)->wait_ns);
}

void lock_sort_stacks(struct lock *lock)
{
	array_sort(&lock->waiters, compare_shares);
	array_sort(&lock->blame, compare_shares);
	array_for_each(blame, &lock->blame)
		array_sort(&blame->meanwhile, compare_activities);
}

void lock_list_free(lock_list *locks)
{
	array_for_each(lock, locks) {
		array_for_each(blame, &lock->blame)
			array_free(&blame->meanwhile);
		array_free(&lock->blame);
		array_free(&lock->waiters);
		histogram_free(&lock->waits);
	}
	array_free(locks);
}
