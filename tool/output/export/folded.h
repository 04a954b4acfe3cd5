/* Folded stacks, as flamegraph.pl and speedscope read them. */
#ifndef TOOL_OUTPUT_EXPORT_FOLDED_H
#define TOOL_OUTPUT_EXPORT_FOLDED_H

#include "tool/model/selection.h"
#include "tool/output/out.h"

void print_folded(struct out *out, const struct profile *profile,
		  const struct selection *selection);

#endif
