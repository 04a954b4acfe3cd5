#include "tool/cli/input.h"

#include "tool/base/fatal.h"

#define FIELD(name) offsetof(struct input_options, name)

const struct option_spec input_option_specs[] = {
	{'i', "input", "FILE", OPTION_LIST, FIELD(paths),
	 "the recording to read (default perf.data; - is standard input)"},
	{0, "symfs", "DIR", OPTION_TEXT, FIELD(symfs), "look for binaries under this directory"},
	{0, "kallsyms", "FILE", OPTION_TEXT, FIELD(kallsyms),
	 "name kernel addresses from this file"},
	{0, "guest-kallsyms", "FILE", OPTION_TEXT, FIELD(guest_kallsyms),
	 "name guest kernel addresses from this file"},
	{0, "guestkallsyms", "FILE", OPTION_TEXT, FIELD(guest_kallsyms), NULL},
	{0},
};

const char *input_path(const struct input_options *options)
{
	if (options->paths.count > 1)
		die_usage("this command reads one recording at a time; give -i once");
	return options->paths.count ? options->paths.items[0] : DEFAULT_RECORDING;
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
