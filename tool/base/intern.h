/* Interning that dies when memory runs out. */
#ifndef TOOL_BASE_INTERN_H
#define TOOL_BASE_INTERN_H

#include "common/interner.h"
#include "tool/base/fatal.h"

static inline uint32_t must_intern(struct interner *interner, const void *key, size_t size)
{
	uint32_t id = intern(interner, key, size);

	must(id != INTERN_FAILED);
	return id;
}

/* The one lasting copy of the text. NULL stays NULL. */
static inline const char *must_intern_string(struct interner *interner, const char *text)
{
	return text ? must(intern_string(interner, text)) : NULL;
}

#endif
