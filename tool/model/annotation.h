/* One function's source lines and instructions, each with its weight. It owns its strings. */
#ifndef TOOL_MODEL_ANNOTATION_H
#define TOOL_MODEL_ANNOTATION_H

#include <stdint.h>

#include "common/interner.h"

struct source_line {
	const char *file;
	uint32_t number;
	const char *text; /* with tabs expanded; NULL if the file cannot be read */
	uint64_t self;
	uint64_t total; /* with what was inlined at this line */
};

struct instruction {
	uint64_t address; /* as linked */
	const char *text; /* NULL without the code: then only those with weight are listed */
	uint64_t weight;
	const char *file; /* of the innermost frame; NULL if unknown */
	uint32_t line;
	size_t line_index;
	const char *inlined; /* the function that it was inlined from, or NULL */
	/* Set where a body starts. Overloads, cold parts and inlined copies make several. */
	const char *body;
};

struct annotation {
	const char *function, *module;
	uint64_t weight;		 /* of the function */
	uint64_t profile_weight;	 /* of all that is selected */
	ARRAY(struct source_line) lines; /* the function's own file first, each file in order */
	ARRAY(struct instruction) instructions;
	string_list caveats; /* what is lacking, and why */
	bool lacks_binary;
	struct interner strings;
};

/* The line of an instruction, or NULL. */
const struct source_line *annotation_line(const struct annotation *annotation,
					  const struct instruction *instruction);

/* Of headers, and of files that cannot be read, only the lines with weight are shown. */
bool annotation_shows(const struct annotation *annotation, const struct source_line *line);
/* Of the function's weight. */
double annotation_share(const struct annotation *annotation, uint64_t weight);

void annotation_free(struct annotation *annotation);

#endif
