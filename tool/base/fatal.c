#include "tool/base/fatal.h"

#include <stdarg.h>
#include <stdio.h>

#include "tool/base/progress.h"
#include "tool/base/text.h"

static void print_message(const char *prefix, const char *format, va_list arguments)
{
	struct buffer escaped = {0};
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		die_memory();
	text_escape(&escaped, text);
	progress_clear();
	fprintf(stderr, "perch: %s%s\n", prefix, (char *)escaped.bytes);
	buffer_free(&escaped);
	free(text);
}

#define PRINT_MESSAGE(prefix, format)                     \
	do {                                              \
		va_list arguments;                        \
		va_start(arguments, format);              \
		print_message(prefix, format, arguments); \
		va_end(arguments);                        \
	} while (0)

void say(const char *format, ...)
{
	PRINT_MESSAGE("", format);
}

void warn_user(const char *format, ...)
{
	PRINT_MESSAGE("warning: ", format);
}

void die(const char *format, ...)
{
	PRINT_MESSAGE("", format);
	die_with_status(EXIT_FAILURE);
}

void die_usage(const char *format, ...)
{
	PRINT_MESSAGE("", format);
	die_with_status(EXIT_USAGE);
}

void die_error(struct perch_error *error)
{
	say("%s", error->message);
	die_with_status(error->code == PERCH_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE);
}

void die_memory(void)
{
	fputs("perch: out of memory; free some, or raise the limit (ulimit -v)\n", stderr);
	die_with_status(EXIT_FAILURE);
}

#ifdef __SANITIZE_ADDRESS__
static bool dying;

/* What a failing program still holds is no leak. */
int __lsan_is_turned_off(void); /* NOLINT */
int __lsan_is_turned_off(void)
{
	return dying;
}
#endif

void die_with_status(int status)
{
#ifdef __SANITIZE_ADDRESS__
	dying = true;
#endif
	exit(status);
}
