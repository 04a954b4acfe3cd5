/* How many samples of each kind a recording has. */
#ifndef TOOL_MODEL_CENSUS_H
#define TOOL_MODEL_CENSUS_H

#include <perch/record.h>

#include "common/array.h"

#define MODE_COUNT (PERCH_MODE_GUEST_USER + 1)

struct event_census {
	uint64_t samples, period;
};

/* Start with zeros. */
struct census {
	ARRAY(struct event_census) events; /* one for each of the session's */
	uint64_t modes[MODE_COUNT];
	uint64_t exact_ip;
};

#endif
