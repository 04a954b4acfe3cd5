/* Catches the very write that makes a variable negative, with a hardware watchpoint. */
#include <perch/perch.h>
#include <stdio.h>
#include <stdlib.h>

static volatile long balance;
static volatile int day;

struct audit {
	volatile int writes;
	volatile int overdrawn_on;
};

/* A signal handler, run just after each write. Only writes are watched, so it may read. */
static void on_write(const struct perch_overflow *overflow, void *context)
{
	struct audit *audit = context;

	audit->writes++;
	if (balance < 0 && !audit->overdrawn_on)
		audit->overdrawn_on = day;
}

static bool watch_balance(struct perch_session *session, struct audit *audit,
			  struct perch_error **error)
{
	struct perch_capture *capture = perch_capture_open(session, NULL, NULL, error);
	char spec[64];

	snprintf(spec, sizeof(spec), "mem:%p/%zu:w", (void *)&balance, sizeof(balance));
	return capture &&
	       perch_capture_add(capture, spec,
				 PERCH_OPTIONS(event, .on_overflow = on_write, .context = audit),
				 error) &&
	       perch_capture_start(capture, error);
}

int main(void)
{
	struct perch_error *error = NULL;
	struct perch_session *session = perch_session_new(NULL, &error);
	struct audit audit = {0};

	balance = 100;
	if (session && watch_balance(session, &audit, &error)) {
		for (day = 1; day <= 30; day++)
			balance -= day;
		printf("%d writes; overdrawn on day %d\n", audit.writes, audit.overdrawn_on);
	}
	perch_session_free(session);
	if (!error)
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", error->message);
	perch_error_free(error);
	return EXIT_FAILURE;
}
