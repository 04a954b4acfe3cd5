/* Answers the unwinder's questions about the code of one process. */
#ifndef LIB_SESSION_FINDER_H
#define LIB_SESSION_FINDER_H

#include "lib/session/image.h"
#include "lib/session/rules.h"

struct code_finder {
	struct locator locator;
	struct rules *rules;
};

struct unwind_code unwind_code_of(struct code_finder *finder);

#endif
