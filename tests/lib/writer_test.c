/* The writer, given a recording in place of a capture. */
#include "tests/lib/harness.h"

#include <stdio.h>

#include "lib/file/format.h"

#define LOST 1234
#define ID 7

/* A pipe that ends as perf's do, with an untimed count of all that its event lost. */
static void write_lossy_pipe(const char *path)
{
	struct {
		struct pipe_header start;
		struct perf_event_header attr_header;
		struct perf_event_attr attr;
		uint64_t id;
		struct perf_event_header lost_header;
		uint64_t lost, lost_id;
	} pipe = {
		.start = {FILE_MAGIC, sizeof(pipe.start)},
		.attr_header = {RECORD_ATTR, .size = sizeof(pipe.attr) + 2 * sizeof(uint64_t)},
		.attr = {.size = sizeof(pipe.attr),
			 .sample_type = PERF_SAMPLE_IDENTIFIER,
			 .read_format = PERF_FORMAT_LOST,
			 .sample_id_all = 1},
		.id = ID,
		.lost_header = {PERF_RECORD_LOST_SAMPLES, .size = 3 * sizeof(uint64_t)},
		.lost = LOST,
		.lost_id = ID,
	};
	FILE *file = fopen(path, "we");

	assert_non_null(file);
	assert_int_equal(fwrite(&pipe, sizeof(pipe), 1, file), 1);
	assert_int_equal(fclose(file), 0);
}

/* Returns how many records the original says were lost. */
static uint64_t copy_recording(const char *from, const char *to)
{
	struct perch_session *session = perch_session_new(NULL, NULL);
	const struct perch_record *record;
	struct perch_writer *writer;
	uint64_t lost;

	assert_non_null(perch_file_open(session, from, NULL));
	writer = perch_writer_open(session, to, NULL, NULL);
	assert_non_null(writer);
	while (perch_session_next(session, &record, NULL) == PERCH_NEXT_RECORD)
		assert_true(perch_writer_add(writer, NULL));
	assert_true(perch_writer_close(writer, NULL));
	lost = perch_session_totals(session)->lost;
	perch_session_free(session);
	return lost;
}

TEST(a_copy_keeps_the_last_count_of_losses)
{
	write_lossy_pipe("original.data");
	assert_int_equal(copy_recording("original.data", "copy.data"), LOST);
	assert_int_equal(copy_recording("copy.data", "/dev/null"), LOST);
}
