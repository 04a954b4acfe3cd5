#include "tool/model/locks.h"

const char *lock_kind_name(enum lock_kind kind)
{
	static const char *const names[] = {
		[LOCK_FUTEX] = "futex",	      [LOCK_MUTEX] = "mutex",
		[LOCK_RWLOCK] = "rwlock",     [LOCK_ONCE] = "once",
		[LOCK_CONDITION] = "condvar", [LOCK_SEMAPHORE] = "semaphore",
		[LOCK_BARRIER] = "barrier",   [LOCK_JOIN] = "join",
		[LOCK_PARK] = "park",
	};

	return names[kind];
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
