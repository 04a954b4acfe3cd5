#include "tool/model/counts.h"

#include <math.h>

static double exact_mean(const struct series *series)
{
	return series->count ? (double)series->sum / (double)series->count : 0;
}

void series_add(struct series *series, uint64_t value)
{
	double old_mean = exact_mean(series);

	series->count++;
	series->sum += value;
	series->squares += ((double)value - old_mean) * ((double)value - exact_mean(series));
}

uint64_t series_mean(const struct series *series)
{
	return series->count ? (uint64_t)((series->sum + series->count / 2) / series->count) : 0;
}

double series_spread(const struct series *series)
{
	double count = (double)series->count;

	if (series->count < 2)
		return NAN;
	return series->sum ? sqrt(series->squares / (count - 1) / count) / exact_mean(series) : 0;
}

bool count_line_is_time(const struct count_line *line)
{
	return strcmp(line->unit, "ns") == 0;
}

double count_line_coverage(const struct count_line *line)
{
	if (line->running_ns.sum >= line->enabled_ns.sum)
		return 1;
	return (double)line->running_ns.sum / (double)line->enabled_ns.sum;
}

void counts_free(struct counts *counts)
{
	array_for_each(part, &counts->parts)
		array_free(&part->lines);
	array_free(&counts->parts);
	array_free(&counts->total.lines);
	interner_free(&counts->strings);
}
