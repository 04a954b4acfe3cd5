/* Printing a comparison as text, JSON or CSV. */
#ifndef TOOL_OUTPUT_COMPARISON_H
#define TOOL_OUTPUT_COMPARISON_H

#include "tool/model/comparison.h"
#include "tool/output/formats.h"

/* A `row_limit` of 0 is none. */
void print_comparison(struct out *out, enum format format, const struct comparison *comparison,
		      size_t row_limit);

#endif
