/* What this machine and user can do, found by trying each thing on this process. */
#ifndef TOOL_ANALYSIS_ABILITIES_H
#define TOOL_ANALYSIS_ABILITIES_H

#include "common/arena.h"
#include "common/array.h"

struct ability {
	const char *key, *title;
	bool works;
	const char *detail; /* what it is good for; or, if it does not work, why */
	const char *remedy; /* or NULL */
};

struct abilities {
	ARRAY(struct ability) list;
	struct arena strings;
};

/* Start with zeros. */
void abilities_try_all(struct abilities *abilities);
void abilities_free(struct abilities *abilities);

#endif
