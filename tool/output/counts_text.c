/* Counts, laid out for people. */

#include "tool/base/text.h"
#include "tool/output/counts.h"

#define VALUE_WIDTH 18
#define METRIC_WIDTH 8
#define MAX_NAME_WIDTH 48

struct layout {
	int name_width, unit_width, metric_unit_width;
};

static void measure(struct layout *layout, const struct count_section *section)
{
	array_for_each(line, &section->lines) {
		int name_width = MIN(text_width(line->name), MAX_NAME_WIDTH);

		layout->name_width = MAX(layout->name_width, name_width);
		layout->unit_width = MAX(layout->unit_width, text_width(line->unit));
	}
}

static void print_value(struct out *out, const struct count_line *line)
{
	const uint64_t hundredths = 100;
	double amount = (double)series_mean(&line->value) * line->scale;
	uint64_t rounded;

	if (!line->value.count) {
		out_printf(out, "%*s", VALUE_WIDTH, missing_value_text(line->status));
	} else if (line->scale == 1 && !count_line_is_time(line)) {
		out_printf(out, "%*s", VALUE_WIDTH, count_text(series_mean(&line->value)).text);
	} else {
		rounded = (uint64_t)(amount / (count_line_is_time(line) ? NS_PER_MS : 1) *
					     hundredths +
				     0.5);
		out_printf(out, "%*s.%02u", VALUE_WIDTH - (int)strlen(".00"),
			   count_text(rounded / hundredths).text, (unsigned)(rounded % hundredths));
	}
}

static void print_owner(struct out *out, const struct counts *counts,
			const struct count_section *section)
{
	enum { COMM_WIDTH = 16 };

	if (counts->interval_end_ns)
		out_printf(out, "%10.3f  ", (double)counts->interval_end_ns / NS_PER_SECOND);
	if (section->comm) {
		out_printf(out, "%8d  ", section->tid);
		out_padded(out, section->comm, COMM_WIDTH);
	} else if (section->cpu >= 0) {
		out_printf(out, "  CPU%-4d", section->cpu);
	}
}

static void print_spread(struct out *out, const struct series *series)
{
	if (series->count > 1)
		out_printf(out, "  +- %5.2f%%", series_spread(series) * PERCENT);
}

static void print_line(struct out *out, const struct counts *counts,
		       const struct count_section *section, const struct count_line *line,
		       const void *context)
{
	const struct layout *layout = context;
	bool is_scaled = line->status == PERCH_COUNT_SCALED;
	bool has_tail = is_scaled || line->value.count > 1;
	const char *unit = count_line_is_time(line) ? "ms" : line->unit;

	print_owner(out, counts, section);
	out_style(out, line->value.count ? STYLE_BOLD : STYLE_DIM);
	print_value(out, line);
	out_style(out, STYLE_PLAIN);
	out_char(out, ' ');
	out_padded(out, line->value.count ? unit : "", layout->unit_width + 1);
	out_padded(out, line->name, line->metric.unit || has_tail ? layout->name_width : 0);
	if (line->metric.unit)
		out_printf(out, "  # %*.3f %-*s", METRIC_WIDTH, line->metric.value,
			   has_tail ? layout->metric_unit_width : 0, line->metric.unit);
	else if (has_tail)
		out_spaces(out, (int)strlen("  #  ") + METRIC_WIDTH + layout->metric_unit_width);
	print_spread(out, &line->value);
	if (is_scaled && count_line_coverage(line) < 1)
		out_printf(out, "  (scaled from %s of the time)",
			   percent_text(count_line_coverage(line)).text);
	else if (is_scaled && line->reason)
		out_string(out, "  (estimate)");
	out_char(out, '\n');
}

static void print_seconds(struct out *out, const struct series *ns, const char *label)
{
	if (!ns->count)
		return;
	out_printf(out, "%*.6f s  %-*s", VALUE_WIDTH, (double)series_mean(ns) / NS_PER_SECOND,
		   ns->count > 1 ? (int)strlen("elapsed") : 0, label);
	print_spread(out, ns);
	out_char(out, '\n');
}

/* Reasons are interned, so events that share one can be named together. */
static void print_count_reasons(struct out *out, const struct counts *counts)
{
	const struct count_line *lines = counts->total.lines.items;
	size_t count = counts->total.lines.count;

	for (size_t i = 0; i < count; i++) {
		bool is_new = lines[i].reason != NULL;

		for (size_t j = 0; is_new && j < i; j++)
			is_new = lines[j].reason != lines[i].reason;
		if (!is_new)
			continue;
		for (size_t j = i; j < count; j++)
			if (lines[j].reason == lines[i].reason) {
				out_string(out, j > i ? ", " : "");
				out_text(out, lines[j].name);
			}
		out_string(out, ":\n  ");
		out_text(out, lines[i].reason);
		out_char(out, '\n');
	}
}

static bool has_reasons(const struct counts *counts)
{
	array_for_each(line, &counts->total.lines)
		if (line->reason)
			return true;
	return false;
}

static void print_title(struct out *out, const struct counts *counts)
{
	out_string(out, "\nCounts for ");
	out_text(out, counts->subject);
	if (counts->elapsed_ns.count > 1)
		out_printf(out, " (mean of %ju runs)", (uintmax_t)counts->elapsed_ns.count);
	out_string(out, ":\n\n");
}

void print_counts_text(struct out *out, const struct counts *counts, bool is_first)
{
	struct layout layout = {.unit_width = (int)strlen("ms")};

	measure(&layout, &counts->total);
	array_for_each(line, &counts->total.lines)
		if (line->metric.unit)
			layout.metric_unit_width =
				MAX(layout.metric_unit_width, text_width(line->metric.unit));
	if (counts->interval_end_ns && is_first)
		print_count_reasons(out, counts);
	if (is_first)
		print_title(out, counts);
	for_each_count_line(out, counts, print_line, &layout);
	if (counts->interval_end_ns)
		return;
	out_char(out, '\n');
	print_seconds(out, &counts->elapsed_ns, "elapsed");
	print_seconds(out, &counts->user_ns, "user");
	print_seconds(out, &counts->system_ns, "system");
	if (has_reasons(counts))
		out_char(out, '\n');
	print_count_reasons(out, counts);
}
