/* Prints each context switch of a command, keeping state on threads and on (event, CPU) pairs. */
#include <perch/perch.h>
#include <stdio.h>
#include <stdlib.h>

static struct perch_slot switched_out_slot, seen_slot;

/* The milliseconds since *then_ns, which starts as zero. */
static double ms_since(const uint64_t *then_ns, uint64_t now_ns)
{
	return *then_ns ? (double)(now_ns - *then_ns) / 1e6 : 0;
}

static void print_switch(const struct perch_record *record)
{
	uint64_t *switched_out_ns = perch_thread_data(record->thread, switched_out_slot);
	uint64_t *seen_ns = perch_event_cpu_data(record->event, record->cpu, seen_slot);

	if (!seen_ns)
		return;
	printf("%.6f cpu %d tid %d ", (double)record->time_ns / 1e9, record->cpu, record->tid);
	if (record->context_switch->out) {
		printf("out, having run %.3f ms\n", ms_since(seen_ns, record->time_ns));
		*switched_out_ns = record->time_ns;
	} else {
		printf("in, having waited %.3f ms\n", ms_since(switched_out_ns, record->time_ns));
	}
	*seen_ns = record->time_ns;
}

static void follow(struct perch_session *session, struct perch_command *command,
		   struct perch_error **error)
{
	struct perch_capture *capture;
	const struct perch_record *record;

	switched_out_slot =
		perch_session_reserve(session, PERCH_SCOPE_THREAD, sizeof(uint64_t), NULL, error);
	seen_slot = perch_session_reserve(session, PERCH_SCOPE_EVENT_CPU, sizeof(uint64_t), NULL,
					  error);
	capture = perch_capture_open(session, PERCH_OPTIONS(target, .command = command),
				     PERCH_OPTIONS(capture, .switches = true), error);
	if (*error || !perch_capture_start(capture, error) || !perch_command_start(command, error))
		return;
	while (perch_session_next(session, &record, error) == PERCH_NEXT_RECORD)
		if (record->kind == PERCH_RECORD_SWITCH)
			print_switch(record);
	perch_command_wait(command);
}

int main(int argc, const char *argv[])
{
	struct perch_error *error = NULL;
	struct perch_session *session = perch_session_new(NULL, &error);
	struct perch_command *command = perch_command_new(argv + 1, &error);

	if (session && command)
		follow(session, command, &error);
	perch_command_free(command);
	perch_session_free(session);
	if (!error)
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", error->message);
	perch_error_free(error);
	return EXIT_FAILURE;
}
