/* Counting events, with no samples and no session. */
#ifndef PERCH_COUNTER_H
#define PERCH_COUNTER_H

#include <perch/base.h>
#include <perch/target.h>

PERCH_BEGIN_DECLS

struct perch_counters;

enum perch_count_status {
	PERCH_COUNT_EXACT,	 /* counted all the time */
	PERCH_COUNT_SCALED,	 /* shared a hardware counter: value is an estimate */
	PERCH_COUNT_NOT_COUNTED, /* opened, but never got a counter */
	PERCH_COUNT_UNSUPPORTED,
	PERCH_COUNT_FORBIDDEN,
};

struct perch_count {
	const char *name;
	enum perch_count_status status;
	const char *reason; /* why there is no value, or what it leaves out; else NULL */
	uint64_t value;	    /* scaled to the time enabled */
	uint64_t raw_value;
	uint64_t enabled_ns;
	uint64_t running_ns;
	const char *unit; /* of value * scale */
	double scale;
};

struct perch_counters_options {
	size_t size;
	bool keep_going; /* an event that cannot be opened gets a status, and is no failure */
};

/* Opens them stopped; for a command they start at its exec. */
PERCH_API struct perch_counters *perch_counters_open(const char *specs,
						     const struct perch_target_options *target,
						     const struct perch_counters_options *options,
						     struct perch_error **error);
PERCH_API void perch_counters_close(struct perch_counters *counters);

PERCH_API bool perch_counters_start(struct perch_counters *counters, struct perch_error **error);
PERCH_API bool perch_counters_stop(struct perch_counters *counters, struct perch_error **error);
PERCH_API bool perch_counters_reset(struct perch_counters *counters, struct perch_error **error);

/* Refreshes every count, with one read for each group. */
PERCH_API bool perch_counters_read(struct perch_counters *counters, struct perch_error **error);

/* An event's total at the last read, in the order of the specs. NULL past the last one. */
PERCH_API const struct perch_count *perch_counters_get(const struct perch_counters *counters,
						       size_t index);

PERCH_END_DECLS

#endif
