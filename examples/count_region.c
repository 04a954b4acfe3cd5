/* Counts what one region of this program costs: filling 16 MiB of fresh memory. */
#include <inttypes.h>
#include <perch/perch.h>
#include <stdio.h>
#include <stdlib.h>

enum { MEMORY_BYTES = 16 << 20, STRIDE = 1024 };

static volatile char memory[MEMORY_BYTES];

static void region(void)
{
	for (size_t i = 0; i < MEMORY_BYTES; i += STRIDE)
		memory[i] = 1;
}

static void print_counts(const struct perch_counters *counters)
{
	const struct perch_count *count;

	for (size_t i = 0; (count = perch_counters_get(counters, i)); i++)
		if (count->status == PERCH_COUNT_EXACT || count->status == PERCH_COUNT_SCALED)
			printf("%-16s %" PRIu64 "\n", count->name, count->value);
		else
			printf("%-16s unknown: %s\n", count->name, count->reason);
}

int main(void)
{
	struct perch_error *error = NULL;

	/* With no target, it is the calling thread. A virtual machine may lack the last event. */
	struct perch_counters *counters =
		perch_counters_open("task-clock,page-faults,instructions", NULL,
				    PERCH_OPTIONS(counters, .keep_going = true), &error);

	if (counters && perch_counters_start(counters, &error)) {
		region();
		if (perch_counters_stop(counters, &error) && perch_counters_read(counters, &error))
			print_counts(counters);
	}
	perch_counters_close(counters);
	if (!error)
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", error->message);
	perch_error_free(error);
	return EXIT_FAILURE;
}
