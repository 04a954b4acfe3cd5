/* Samples a command with three events whose records differ in layout, and share one channel. */
#include <linux/perf_event.h>
#include <perch/perch.h>
#include <stdio.h>
#include <stdlib.h>

enum { CLOCK, MINOR_FAULTS, MAJOR_FAULTS, EVENT_COUNT };

static bool add_events(struct perch_capture *capture, struct perch_error **error)
{
	struct perch_event *clock = perch_capture_add(
		capture, "cpu-clock",
		PERCH_OPTIONS(event, .stacks = PERCH_STACKS_FRAME_POINTER, .own_channel = true),
		error);
	struct perch_event_options faults = {
		.size = sizeof(faults),
		.period = 1,
		.sample_fields = PERF_SAMPLE_ADDR,
		.channel = clock,
	};

	return clock && perch_capture_add(capture, "minor-faults,major-faults", &faults, error);
}

static void sample(struct perch_session *session, struct perch_command *command,
		   struct perch_error **error)
{
	struct perch_capture *capture =
		perch_capture_open(session, PERCH_OPTIONS(target, .command = command), NULL, error);
	unsigned long samples[EVENT_COUNT] = {0};
	const struct perch_record *record;

	if (!capture || !add_events(capture, error) || !perch_capture_start(capture, error) ||
	    !perch_command_start(command, error))
		return;
	while (perch_session_next(session, &record, error) == PERCH_NEXT_RECORD)
		if (record->kind == PERCH_RECORD_SAMPLE)
			samples[perch_event_index(record->event)]++;
	perch_command_wait(command);
	for (size_t i = 0; i < EVENT_COUNT; i++)
		printf("%-16s %lu samples\n", perch_event_name(perch_session_event(session, i)),
		       samples[i]);
}

int main(int argc, const char *argv[])
{
	struct perch_error *error = NULL;
	struct perch_session *session = perch_session_new(NULL, &error);
	struct perch_command *command = perch_command_new(argv + 1, &error);

	if (session && command)
		sample(session, command, &error);
	perch_command_free(command);
	perch_session_free(session);
	if (!error)
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", error->message);
	perch_error_free(error);
	return EXIT_FAILURE;
}
