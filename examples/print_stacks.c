/* Reads a recording, and prints the functions on the stack of each sample. */
#include <ctype.h>
#include <perch/perch.h>
#include <stdio.h>
#include <stdlib.h>

/* Names come from the file, so they are kept from steering the terminal. */
static void print_name(const char *before, const char *name)
{
	fputs(before, stdout);
	for (; *name; name++)
		putchar(isprint((unsigned char)*name) ? *name : '?');
}

static void print_sample(const struct perch_record *record, const struct perch_stack *stack)
{
	const char *comm = perch_thread_comm(record->thread);

	print_name("", comm ? comm : "[unknown]");
	for (size_t i = 0; i < stack->depth; i++) {
		print_name("\n\t", perch_location_function(stack->locations[i])->name);
		print_name(" in ", stack->locations[i]->module->name);
	}
	if (stack->end != PERCH_STACK_COMPLETE)
		printf("\n\t(%s)", perch_stack_end_text(stack->end));
	putchar('\n');
}

int main(int argc, char *argv[])
{
	struct perch_error *error = NULL;
	struct perch_session *session = perch_session_new(NULL, &error);
	const struct perch_record *record;

	if (session && perch_file_open(session, argc > 1 ? argv[1] : "perf.data", &error))
		while (perch_session_next(session, &record, &error) == PERCH_NEXT_RECORD)
			if (record->kind == PERCH_RECORD_SAMPLE)
				print_sample(record, perch_session_stack(session));
	perch_session_free(session);
	if (!error)
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", error->message);
	perch_error_free(error);
	return EXIT_FAILURE;
}
