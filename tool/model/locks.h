/* What threads waited for in futexes, and who kept them waiting. A part of a profile. */
#ifndef TOOL_MODEL_LOCKS_H
#define TOOL_MODEL_LOCKS_H

#include "tool/model/histogram.h"

enum lock_kind {
	LOCK_FUTEX, /* of no kind that we can tell */
	LOCK_MUTEX,
	LOCK_RWLOCK,
	LOCK_ONCE,
	LOCK_CONDITION,
	LOCK_SEMAPHORE,
	LOCK_BARRIER,
	LOCK_JOIN,
	LOCK_PARK,
	LOCK_ATOMIC,
};

/* A part of a lock's waiting. Stacks and threads are ids of the profile; NO_ID is unknown. */
struct lock_share {
	uint32_t stack;
	uint32_t thread; /* NO_ID too where several threads had this stack */
	uint64_t count;	 /* of waits, or of releases */
	uint64_t wait_ns;
};

/* What a releaser did while others waited. The rest of its blame is their wait for a CPU. */
struct lock_activity {
	uint32_t stack;
	uint8_t state; /* enum state */
	uint64_t wait_ns;
};

struct lock_blame {
	struct lock_share release;
	ARRAY(struct lock_activity) meanwhile; /* the longest first */
};

struct lock {
	const char *name; /* untrusted: "db_lock", "config+0x28", "mutex in Cache::get" */
	uint64_t address; /* of the futex word; 0 if unknown */
	int32_t pid;	  /* of the first waiter */
	enum lock_kind kind;
	bool idle;			  /* waiting for work or for an event, not for a holder */
	bool shared;			  /* waited for by several processes */
	struct histogram waits;		  /* its count and total_ns are the lock's */
	ARRAY(struct lock_share) waiters; /* these two have the worst first */
	ARRAY(struct lock_blame) blame;
	uint64_t unblamed_ns; /* that no release was seen to end: timeouts, signals, no privilege */
};

typedef ARRAY(struct lock) lock_list;

/* "mutex", "rwlock", "condvar", ... */
const char *lock_kind_name(enum lock_kind kind);

/* The sum keeps its stack. */
void lock_share_add(struct lock_share *sum, struct lock_share more);

void lock_sort_stacks(struct lock *lock);

void lock_list_free(lock_list *locks);

#endif
