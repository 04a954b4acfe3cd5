/* The gzipped profile.proto that pprof, Pyroscope and Parca read. */
#ifndef TOOL_OUTPUT_EXPORT_PPROF_H
#define TOOL_OUTPUT_EXPORT_PPROF_H

#include "tool/model/selection.h"
#include "tool/output/out.h"

void print_pprof(struct out *out, const struct profile *profile, const struct selection *selection);

#endif
