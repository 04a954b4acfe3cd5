/* Prints the nanoseconds that one read of a counter group takes: bare, then through libperch. */
#include <linux/perf_event.h>
#include <perch/perch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define READS 20000
#define ROUNDS 31

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int open_bare(uint64_t config, int leader)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
}

int main(void)
{
	struct perch_error *error = NULL;
	struct perch_counters *counters =
		perch_counters_open("{task-clock,minor-faults,major-faults}:u",
				    PERCH_OPTIONS(target, .no_inherit = true), NULL, &error);
	int leader = open_bare(PERF_COUNT_SW_TASK_CLOCK, -1);
	double bare = 1e18, ours = 1e18;
	uint64_t values[8];

	if (!counters || !perch_counters_start(counters, &error)) {
		fprintf(stderr, "%s\n", error->message);
		return EXIT_FAILURE;
	}
	if (leader < 0 || open_bare(PERF_COUNT_SW_PAGE_FAULTS_MIN, leader) < 0 ||
	    open_bare(PERF_COUNT_SW_PAGE_FAULTS_MAJ, leader) < 0) {
		perror("perf_event_open");
		return EXIT_FAILURE;
	}
	/* The best of many short rounds is what it costs when nothing interferes. */
	for (int round = 0; round < ROUNDS; round++) {
		double start = now_ns(), middle, end;

		for (int i = 0; i < READS; i++)
			if (read(leader, values, sizeof(values)) < 0)
				return EXIT_FAILURE;
		middle = now_ns();
		for (int i = 0; i < READS; i++)
			if (!perch_counters_read(counters, NULL))
				return EXIT_FAILURE;
		end = now_ns();
		bare = middle - start < bare ? middle - start : bare;
		ours = end - middle < ours ? end - middle : ours;
	}
	printf("%.1f %.1f\n", bare / READS, ours / READS);
	perch_counters_close(counters);
	return 0;
}
