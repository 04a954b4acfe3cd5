/* A function's source lines and instructions, as a sheet. */
#ifndef TOOL_OUTPUT_TERMINAL_ANNOTATION_H
#define TOOL_OUTPUT_TERMINAL_ANNOTATION_H

#include "tool/model/annotation.h"
#include "tool/model/selection.h"
#include "tool/output/terminal/sheet.h"

struct importer;

/* The analysis that annotates, and what it works from: NULL unless that is one open session. */
struct annotation_source {
	struct annotation (*annotate)(const struct importer *importer,
				      const struct profile *profile,
				      const struct selection *selection, uint32_t function,
				      const char *source_directory);
	const struct importer *importer;
};

struct sheet annotation_sheet(const struct annotation_source *source, const struct profile *profile,
			      const struct selection *selection, uint32_t function);

#endif
