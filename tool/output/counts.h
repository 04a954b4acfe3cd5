/* Printing counts. Intervals are printed one after another, the first with `is_first` set. */
#ifndef TOOL_OUTPUT_COUNTS_H
#define TOOL_OUTPUT_COUNTS_H

#include "tool/model/counts.h"
#include "tool/output/out.h"

void print_counts_text(struct out *out, const struct counts *counts, bool is_first);
void print_counts_csv(struct out *out, const struct counts *counts, bool is_first);
void print_counts_json(struct out *out, const struct counts *counts);

/* The fields of perf stat -x. */
void print_counts_separated(struct out *out, const struct counts *counts, const char *separator);

/* For the files that print counts. */

typedef void count_line_printer(struct out *out, const struct counts *counts,
				const struct count_section *section, const struct count_line *line,
				const void *context);

/* Those of the parts if there are parts, else the totals. An idle thread is left out. */
void for_each_count_line(struct out *out, const struct counts *counts, count_line_printer *print,
			 const void *context);

/* "<not supported>" and the like. */
const char *missing_value_text(enum perch_count_status status);

#endif
