#include "tool/cli/help.h"

#include <stdio.h>

#include "tool/base/fatal.h"
#include "tool/cli/parse.h"
#include "tool/output/out.h"

#define LINE_WIDTH 80
#define HELP_COLUMN 30
#define EXAMPLE_GAP "  "

struct short_text command_title(const struct command *command)
{
	struct short_text title;

	snprintf(title.text, sizeof(title.text), "perch%s%s", *command->name ? " " : "",
		 command->name);
	return title;
}

/* Starts at column `indent`. An empty line parts paragraphs. */
static void print_wrapped(struct out *out, const char *text, int indent)
{
	int column = indent;

	while (*text) {
		int length = (int)strcspn(text, " \n");

		if (column > indent && column + 1 + length > LINE_WIDTH) {
			out_char(out, '\n');
			out_spaces(out, column = indent);
		} else if (column > indent) {
			out_char(out, ' ');
			column++;
		}
		out_bytes(out, text, (size_t)length);
		column += length;
		text += length;
		if (text[0] == '\n' && text[1] == '\n') {
			out_string(out, "\n\n");
			out_spaces(out, column = indent);
		}
		text += strspn(text, " \n");
	}
	out_char(out, '\n');
}

static void print_heading(struct out *out, const char *heading)
{
	out_char(out, '\n');
	out_style(out, STYLE_BOLD);
	out_printf(out, "%s:", heading);
	out_style(out, STYLE_PLAIN);
	out_char(out, '\n');
}

static void print_option(struct out *out, const struct option_spec *option)
{
	char names[160];
	int width = snprintf(names, sizeof(names), "  %s --%s%s%s",
			     option->letter ? (char[]){'-', option->letter, ',', 0} : "   ",
			     option->name, option->value ? " " : "",
			     option->value ? option->value : "");

	out_string(out, names);
	if (width + 2 > HELP_COLUMN) {
		out_char(out, '\n');
		width = 0;
	}
	out_spaces(out, HELP_COLUMN - width);
	print_wrapped(out, option->help, HELP_COLUMN);
}

static void print_options(struct out *out, const struct command *command)
{
	const char *heading = "";

	for_each_option(group, option, command) {
		const char *title = group->title ? group->title : "Options";

		if (strcmp(title, heading) != 0)
			print_heading(out, heading = title);
		if (option->help)
			print_option(out, option);
	}
}

struct example {
	const char *command, *comment;
	int command_length, comment_length;
};

static bool next_example(const char **text, struct example *example)
{
	const char *end = strchrnul(*text, '\n'), *gap = strstr(*text, EXAMPLE_GAP "#");

	if (!gap)
		return false;
	example->command = *text;
	example->command_length = (int)(gap - *text);
	example->comment = gap + strlen(EXAMPLE_GAP);
	example->comment_length = (int)(end - example->comment);
	*text = end + (*end == '\n');
	return true;
}

/* As with options, what reaches into the column has its comment on the next line. */
char *aligned_examples(const struct command *command, int indent)
{
	int gap = (int)strlen(EXAMPLE_GAP), room = LINE_WIDTH - indent - gap, width = 0;
	struct buffer text = {0};
	struct example example;

	for (const char *next = command->examples; next_example(&next, &example);) {
		width = MAX(width, example.command_length);
		room = MIN(room, LINE_WIDTH - indent - gap - example.comment_length);
	}
	width = MIN(width, room);
	for (const char *next = command->examples; next_example(&next, &example);) {
		int padding = width + gap - example.command_length;

		buffer_printf(&text, "%*s%.*s", indent, "", example.command_length,
			      example.command);
		if (padding < gap) {
			buffer_add_u8(&text, '\n');
			padding = indent + width + gap;
		}
		buffer_printf(&text, "%*s%.*s\n", padding, "", example.comment_length,
			      example.comment);
	}
	buffer_add_u8(&text, 0);
	must(!text.failed);
	return (char *)text.bytes;
}

static void print_examples(struct out *out, const struct command *command)
{
	char *examples = aligned_examples(command, 2);

	print_heading(out, "Examples");
	out_string(out, examples);
	free(examples);
}

static void print_introduction(struct out *out, const struct command *command)
{
	const char *usage = command->usage ? command->usage : "";

	out_printf(out, "Usage: %s [OPTIONS]%s%s\n", command_title(command).text, *usage ? " " : "",
		   usage);
	if (command == &default_command)
		out_string(out, "       perch SUBCOMMAND [OPTIONS] ...\n"
				"       perch --version\n");
	out_char(out, '\n');
	print_wrapped(out, command->description, 0);
}

void print_command_help(const struct command *command)
{
	struct out *out = out_open(NULL, OUT_STDOUT);

	print_introduction(out, command);
	if (command == &default_command) {
		print_heading(out, "Subcommands");
		for (const struct command *const *each = commands; *each; each++)
			out_printf(out, "  %-10s %s\n", (*each)->name, (*each)->summary);
	}
	print_options(out, command);
	print_examples(out, command);
	if (command == &default_command)
		out_string(out, "\n'perch SUBCOMMAND --help' and 'man perch' tell more.\n");
	out_close(out);
}
