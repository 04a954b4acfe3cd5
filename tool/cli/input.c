#include "tool/cli/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tool/base/fatal.h"

/* Long enough for a pipeline's other end to start, short enough for a script with an idle pipe. */
#define PIPE_PATIENCE_MS 200
#define MAGIC_BYTES 8

#define FIELD(name) offsetof(struct input_options, name)

const struct option_spec input_option_specs[] = {
	{'i', "input", "FILE", OPTION_LIST, FIELD(paths),
	 "the recording to read (default a piped one, or perf.data; - is standard input)"},
	{0, "symfs", "DIR", OPTION_TEXT, FIELD(symfs), "look for binaries under this directory"},
	{0, "kallsyms", "FILE", OPTION_TEXT, FIELD(kallsyms),
	 "name kernel addresses from this file"},
	{0, "guest-kallsyms", "FILE", OPTION_TEXT, FIELD(guest_kallsyms),
	 "name guest kernel addresses from this file"},
	{0, "guestkallsyms", "FILE", OPTION_TEXT, FIELD(guest_kallsyms), NULL},
	{0},
};

/* Copies the first bytes, and leaves them for whoever they are meant for. */
static ssize_t peek_pipe(char head[static MAGIC_BYTES])
{
	ssize_t size;
	int copy[2];

	if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, PIPE_PATIENCE_MS) == 0) {
		warn_user("the pipe on standard input is silent, so " DEFAULT_RECORDING
			  " is read; give -i - to wait for the pipe, or -i " DEFAULT_RECORDING);
		return 0;
	}
	if (pipe2(copy, O_CLOEXEC) != 0)
		return -1;
	size = tee(STDIN_FILENO, copy[1], MAGIC_BYTES, SPLICE_F_NONBLOCK);
	if (size > 0)
		size = read(copy[0], head, MAGIC_BYTES);
	close(copy[0]);
	close(copy[1]);
	return size;
}

static bool standard_input_has_recording(void)
{
	/* perf.data in each byte order and its old form; gzip, xz, zstd and pzstd. */
	static const char *const magics[] = {"PERFILE2", "2ELIFREP",   "PERFFILE", "\037\213",
					     "\3757zXZ", "(\265/\375", "P*M\030"};
	char head[MAGIC_BYTES];
	struct stat status;
	ssize_t size = 0;

	if (fstat(STDIN_FILENO, &status) != 0)
		return false;
	if (S_ISFIFO(status.st_mode))
		size = peek_pipe(head);
	else if (S_ISREG(status.st_mode))
		size = pread(STDIN_FILENO, head, sizeof(head), lseek(STDIN_FILENO, 0, SEEK_CUR));
	for (size_t i = 0; i < COUNT_OF(magics); i++)
		if (size >= (ssize_t)strlen(magics[i]) &&
		    !memcmp(head, magics[i], strlen(magics[i])))
			return true;
	if (size > 0)
		warn_user("standard input is no recording, so " DEFAULT_RECORDING
			  " is read; give -i - for folded stacks, or -i " DEFAULT_RECORDING);
	return false;
}

/* Chosen once, as reading the recording changes what standard input holds. */
static const char *default_path(void)
{
	static const char *path;

	if (!path)
		path = standard_input_has_recording() ? "-" : DEFAULT_RECORDING;
	return path;
}

const char *input_path(const struct input_options *options)
{
	if (options->paths.count > 1)
		die_usage("this command reads one recording at a time; give -i once");
	return options->paths.count ? options->paths.items[0] : default_path();
}

struct perch_session_options input_session_options(const struct input_options *options)
{
	return *PERCH_OPTIONS(session, .symfs = options->symfs, .kallsyms = options->kallsyms,
			      .guest_kallsyms = options->guest_kallsyms);
}

struct perch_session *input_open(const struct input_options *options, struct perch_file **file)
{
	struct perch_session_options session_options = input_session_options(options);

	return open_recording(input_path(options), &session_options, file);
}

void warn_session_notes(const struct perch_session *session)
{
	const struct perch_note *note;

	for (size_t i = 0; (note = perch_session_note(session, i)); i++)
		if (note->kind != PERCH_NOTE_FACT)
			warn_user("%s", note->text);
}
