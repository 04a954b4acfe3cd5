/* One stay of a thread on a CPU. */
#ifndef TOOL_MODEL_STINT_H
#define TOOL_MODEL_STINT_H

#include <stdint.h>

#define UNKNOWN_NS UINT64_MAX

enum departure {
	DEPARTURE_UNKNOWN,
	DEPARTURE_PREEMPTED, /* or it yielded: it could still run */
	DEPARTURE_BLOCKED,   /* in one of the next three ways, if the scheduler's tracepoint says */
	DEPARTURE_SLEEPING,
	DEPARTURE_UNINTERRUPTIBLE,
	DEPARTURE_STOPPED,
	DEPARTURE_EXITED,
	DEPARTURE_NONE, /* the recording ended first */
};

enum waker_kind { WAKER_UNKNOWN, WAKER_THREAD, WAKER_INTERRUPT, WAKER_OUTSIDE };

struct waker {
	enum waker_kind kind;
	uint32_t thread; /* of the profile, for WAKER_THREAD */
};

struct stint {
	uint64_t end_ns;
	uint64_t run_ns;   /* these three may be UNKNOWN_NS */
	uint64_t away_ns;  /* since it last ran */
	uint64_t delay_ns; /* the part of that spent waiting for a CPU */
	uint32_t thread;   /* of the profile */
	int32_t cpu;	   /* -1 if unknown */
	enum departure departure;
	struct waker waker;
	const char *syscall; /* in which it left, or NULL; untrusted */
};

#endif
