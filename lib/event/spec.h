/* What a parsed spec holds beyond its public part. */
#ifndef LIB_EVENT_SPEC_H
#define LIB_EVENT_SPEC_H

#include <perch/spec.h>

#include "lib/base/perf_abi.h"

enum spec_kind {
	SPEC_HARDWARE, /* also cache, raw and sysfs PMU events */
	SPEC_SOFTWARE,
	SPEC_TRACEPOINT,
	SPEC_FUNCTION, /* ftrace:function */
	SPEC_BREAKPOINT,
	SPEC_KPROBE,
	SPEC_UPROBE, /* also USDT markers */
};

/* Every perch_spec is the first member of one of these. */
struct spec {
	struct perch_spec public;
	enum spec_kind kind;
	union attr attr;  /* a period or frequency here came from a term, and overrides options */
	bool modes_given; /* by a u, k or h modifier: the kernel must not be left out silently */
	bool best_precision;	/* the P modifier */
	const char *cpus;	/* the only CPUs that its PMU has, or NULL */
	const char *format;	/* of a tracepoint, as tracefs has it; or NULL */
	const char *call_graph; /* its call-graph term, or NULL */
};

#endif
