/* The text of source files. */
#ifndef TOOL_ANALYSIS_SOURCE_TEXT_H
#define TOOL_ANALYSIS_SOURCE_TEXT_H

#include <time.h>

#include "common/arena.h"
#include "common/array.h"

struct source_text {
	ARRAY(const char *) lines; /* from line 1, with tabs expanded */
	time_t modified;
	struct arena arena;
};

/* Looks under `directory`, if given, for ever shorter tails of the path; then at the path. */
bool source_text_read(struct source_text *text, const char *path, const char *directory);

/* NULL if there is no such line. */
const char *source_text_line(const struct source_text *text, size_t number);

void source_text_free(struct source_text *text);

#endif
