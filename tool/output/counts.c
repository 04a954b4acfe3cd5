/* Counts, laid out for programs. */
#include "tool/output/counts.h"

#include <stdio.h>

#include "tool/output/table.h"

static const struct status_words {
	const char *key, *missing_value;
} status_words[] = {
	[PERCH_COUNT_EXACT] = {"counted"},
	[PERCH_COUNT_SCALED] = {"scaled"},
	[PERCH_COUNT_NOT_COUNTED] = {"not-counted", "<not counted>"},
	[PERCH_COUNT_UNSUPPORTED] = {"unsupported", "<not supported>"},
	[PERCH_COUNT_FORBIDDEN] = {"forbidden", "<not permitted>"},
};

const char *missing_value_text(enum perch_count_status status)
{
	return status_words[status].missing_value;
}

static bool is_idle_thread(const struct count_section *section)
{
	array_for_each(line, &section->lines)
		if (line->value.sum || line->enabled_ns.sum)
			return false;
	return section->comm;
}

void for_each_count_line(struct out *out, const struct counts *counts, count_line_printer *print,
			 const void *context)
{
	bool printed_a_part = false;

	array_for_each(part, &counts->parts) {
		if (is_idle_thread(part))
			continue;
		printed_a_part = true;
		array_for_each(line, &part->lines)
			print(out, counts, part, line, context);
	}
	if (!printed_a_part)
		array_for_each(line, &counts->total.lines)
			print(out, counts, &counts->total, line, context);
}

static void print_amount(struct out *out, const struct count_line *line)
{
	if (line->scale == 1)
		out_decimal(out, series_mean(&line->value), 0);
	else
		out_printf(out, "%.6f", (double)series_mean(&line->value) * line->scale);
}

static void print_separated_line(struct out *out, const struct counts *counts,
				 const struct count_section *section, const struct count_line *line,
				 const void *context)
{
	const char *separator = context;
	bool is_time = count_line_is_time(line);
	char owner[64] = "all";

	if (counts->interval_end_ns)
		out_printf(out, "%.9f%s", (double)counts->interval_end_ns / NS_PER_SECOND,
			   separator);
	if (section->comm)
		snprintf(owner, sizeof(owner), "%s-%d", section->comm, section->tid);
	else if (section->cpu >= 0)
		snprintf(owner, sizeof(owner), "CPU%d", section->cpu);
	if (counts->split) {
		print_csv_text(out, owner, separator[0]);
		out_string(out, separator);
	}
	if (!line->value.count)
		out_string(out, missing_value_text(line->status));
	else if (is_time)
		out_printf(out, "%.2f", (double)series_mean(&line->value) / NS_PER_MS);
	else
		print_amount(out, line);
	out_string(out, separator);
	print_csv_text(out, is_time ? "msec" : line->unit, separator[0]);
	out_string(out, separator);
	print_csv_text(out, line->name, separator[0]);
	if (counts->elapsed_ns.count > 1)
		out_printf(out, "%s%.2f%%", separator,
			   line->value.count ? series_spread(&line->value) * PERCENT : 0);
	out_printf(out, "%s%ju%s%.2f%s", separator, (uintmax_t)series_mean(&line->running_ns),
		   separator, count_line_coverage(line) * PERCENT, separator);
	if (line->metric.unit)
		out_printf(out, "%.3f", line->metric.value);
	out_printf(out, "%s%s\n", separator, line->metric.unit ?: "");
}

void print_counts_separated(struct out *out, const struct counts *counts, const char *separator)
{
	for_each_count_line(out, counts, print_separated_line, separator);
}

static void print_text_field(struct out *out, const char *text)
{
	out_char(out, ',');
	print_csv_text(out, text ?: "", ',');
}

static void print_csv_line(struct out *out, const struct counts *counts,
			   const struct count_section *section, const struct count_line *line,
			   const void *context)
{
	if (counts->interval_end_ns)
		out_printf(out, "%ju,", (uintmax_t)counts->interval_end_ns);
	if (counts->split == PERCH_SPLIT_CPU)
		out_printf(out, "%d,", section->cpu);
	if (counts->split == PERCH_SPLIT_THREAD) {
		if (section->comm)
			out_decimal(out, (uint64_t)section->tid, 0);
		print_text_field(out, section->comm);
		out_char(out, ',');
	}
	print_csv_text(out, line->name, ',');
	out_char(out, ',');
	if (line->value.count)
		print_amount(out, line);
	print_text_field(out, line->unit);
	print_text_field(out, status_words[line->status].key);
	out_printf(out, ",%ju,%ju,", (uintmax_t)series_mean(&line->enabled_ns),
		   (uintmax_t)series_mean(&line->running_ns));
	if (line->value.count > 1)
		out_printf(out, "%.6g", series_spread(&line->value));
	out_char(out, ',');
	if (line->metric.unit)
		out_printf(out, "%.6g", line->metric.value);
	print_text_field(out, line->metric.unit);
	print_text_field(out, line->reason);
	out_char(out, '\n');
}

void print_counts_csv(struct out *out, const struct counts *counts, bool is_first)
{
	static const char *const owner_columns[] = {[PERCH_SPLIT_NONE] = "",
						    [PERCH_SPLIT_THREAD] = "tid,comm,",
						    [PERCH_SPLIT_CPU] = "cpu,"};

	if (is_first)
		out_printf(out,
			   "%s%sname,value,unit,status,enabled_ns,running_ns,spread,metric,"
			   "metric_unit,reason\n",
			   counts->interval_end_ns ? "time_ns," : "", owner_columns[counts->split]);
	for_each_count_line(out, counts, print_csv_line, NULL);
}

static void print_json_line(struct json *json, const struct count_line *line)
{
	json_object(json, NULL);
	json_string(json, "name", line->name);
	if (!line->value.count)
		json_null(json, "value");
	else if (line->scale == 1)
		json_unsigned(json, "value", series_mean(&line->value));
	else
		json_real(json, "value", (double)series_mean(&line->value) * line->scale);
	json_string(json, "unit", line->unit);
	json_string(json, "status", status_words[line->status].key);
	json_string(json, "reason", line->reason);
	json_unsigned(json, "enabled_ns", series_mean(&line->enabled_ns));
	json_unsigned(json, "running_ns", series_mean(&line->running_ns));
	json_real(json, "spread", series_spread(&line->value));
	if (line->metric.unit)
		json_real(json, "metric", line->metric.value);
	else
		json_null(json, "metric");
	json_string(json, "metric_unit", line->metric.unit);
	json_end_object(json);
}

static void print_json_section(struct json *json, const struct count_section *section)
{
	if (section->comm) {
		json_signed(json, "pid", section->pid);
		json_signed(json, "tid", section->tid);
		json_string(json, "comm", section->comm);
	} else if (section->cpu >= 0) {
		json_signed(json, "cpu", section->cpu);
	}
	json_array(json, "events");
	array_for_each(line, &section->lines)
		print_json_line(json, line);
	json_end_array(json);
}

void print_counts_json(struct out *out, const struct counts *counts)
{
	struct json json = {.out = out};

	json_object(&json, NULL);
	json_string(&json, "target", counts->subject);
	if (counts->interval_end_ns)
		json_unsigned(&json, "time_ns", counts->interval_end_ns);
	json_unsigned(&json, "runs", counts->elapsed_ns.count);
	json_unsigned(&json, "elapsed_ns", series_mean(&counts->elapsed_ns));
	json_real(&json, "elapsed_spread", series_spread(&counts->elapsed_ns));
	if (counts->user_ns.count) {
		json_unsigned(&json, "user_ns", series_mean(&counts->user_ns));
		json_unsigned(&json, "system_ns", series_mean(&counts->system_ns));
	}
	print_json_section(&json, &counts->total);
	if (counts->split) {
		json_array(&json, counts->split == PERCH_SPLIT_THREAD ? "threads" : "cpus");
		array_for_each(part, &counts->parts) {
			json_object(&json, NULL);
			print_json_section(&json, part);
			json_end_object(&json);
		}
		json_end_array(&json);
	}
	json_end_object(&json);
}
