/* Event counts over an interval, a run, or several runs. */
#ifndef TOOL_MODEL_COUNTS_H
#define TOOL_MODEL_COUNTS_H

#include <perch/counter.h>

#include "common/array.h"
#include "common/interner.h"

#define PERCENT 100

/* One figure, measured once in each run. Zeros are empty. */
struct series {
	uint64_t count;
	__uint128_t sum;
	double squares; /* of the distances from the mean */
};

void series_add(struct series *series, uint64_t value);
uint64_t series_mean(const struct series *series);

/* The standard error of the mean, as a fraction of it; NAN with fewer than two values. */
double series_spread(const struct series *series);

/* A figure derived from a count, such as 1.5 "insn per cycle". */
struct metric {
	double value;
	const char *unit; /* NULL if there is none */
};

struct count_line {
	const char *name, *unit;
	const char *reason; /* or NULL */
	enum perch_count_status status;
	double scale;
	struct series value; /* empty if nothing was counted */
	struct series enabled_ns, running_ns;
	struct metric metric;
	struct {
		uint64_t raw_value, enabled_ns, running_ns;
	} before; /* where the interval began */
};

/* The lines of a thread, of a CPU, or of the whole. */
struct count_section {
	pid_t pid, tid;
	int cpu;
	const char *comm;
	ARRAY(struct count_line) lines;
};

/* Zeros are empty. */
struct counts {
	const char *subject;
	enum perch_split split;
	struct count_section total;
	ARRAY(struct count_section) parts;
	struct series elapsed_ns;
	struct series user_ns, system_ns; /* of a command; else empty */
	uint64_t interval_end_ns;	  /* since the start; 0 if this is not an interval */
	struct interner strings;
};

bool count_line_is_time(const struct count_line *line);
/* The share of its time in which the event had a counter. */
double count_line_coverage(const struct count_line *line);

void counts_free(struct counts *counts);

#endif
