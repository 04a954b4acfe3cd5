/* What one thread did lately, in bounded memory: the further back, the coarser. */
#ifndef TOOL_ANALYSIS_WAITING_HISTORY_H
#define TOOL_ANALYSIS_WAITING_HISTORY_H

#include "tool/analysis/waiting/tasks.h"

struct episode {
	uint64_t start_ns, end_ns;
	uint32_t stack;
	enum state state;
};

/* The oldest first. All zeros is an empty one; free it with array_free(). */
typedef ARRAY(struct episode) history;

void history_add(history *episodes, struct span span, uint32_t stack);

#endif
