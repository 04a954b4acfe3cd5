#include "tool/cli/manual.h"

#include <perch/base.h>
#include <stdio.h>
#include <stdlib.h>

#include "tool/cli/help.h"
#include "tool/cli/parse.h"

static const char closing_sections[] =
	".SH EXIT STATUS\n"
	"That of the command, where one was run: 127 if it is not found, and 126 if it cannot be\n"
	"executed.\n"
	"Otherwise 0, 1 for a failure, and 2 for bad usage.\n"
	"A damaged recording from which something was recovered gives 0 and a warning.\n"
	".SH ENVIRONMENT\n"
	".TP\n.B NO_COLOR\nTurns colour off.\n"
	".TP\n.B PAGER\nShows long results on a terminal; empty for none.\n"
	".TP\n.B DEBUGINFOD_URLS\nServers to ask for debug data when reading a recording.\n";

/* Ends the line. An empty line parts paragraphs. */
static void print_roff(const char *text)
{
	bool starts_line = true;

	for (size_t i = 0; text[i]; i++) {
		if (starts_line && text[i] == '\n')
			fputs(".PP", stdout);
		else if (starts_line && strchr(".'", text[i]))
			fputs("\\&", stdout);
		if (text[i] == '-' || text[i] == '\\' || text[i] == '\'')
			fputs(text[i] == '-' ? "\\-" : text[i] == '\\' ? "\\e" : "\\(aq", stdout);
		else
			putchar(text[i]);
		starts_line = text[i] == '\n';
	}
	if (!starts_line)
		putchar('\n');
}

static void print_options(const struct command *command)
{
	const char *heading = "";

	if (command->groups)
		puts(".SH OPTIONS");
	for_each_option(group, option, command) {
		char names[128];

		if (group->title && strcmp(group->title, heading) != 0)
			printf(".SS %s\n", heading = group->title);
		if (!option->help)
			continue;
		snprintf(names, sizeof(names), "%s--%s\"%s%s%s",
			 option->letter ? (char[]){'-', option->letter, ',', ' ', 0} : "",
			 option->name, option->value ? " \" " : "", option->value ?: "",
			 option->value ? "\"" : "");
		fputs(".TP\n.BI \"", stdout);
		print_roff(names);
		print_roff(option->help);
	}
}

static void print_subcommands(void)
{
	puts(".SH SUBCOMMANDS");
	for (const struct command *const *command = commands; *command; command++) {
		printf(".TP\n.BR perch\\-%s (1)\n", (*command)->name);
		print_roff((*command)->summary);
	}
}

void print_manual(const struct command *command)
{
	const char *dash = *command->name ? "\\-" : "";
	char *examples = aligned_examples(command, 0);

	printf(".TH PERCH%s", dash);
	for (const char *letter = command->name; *letter; letter++)
		putchar(*letter - 'a' + 'A');
	printf(" 1 %s \"perch %s\" \"perch manual\"\n", PERCH_RELEASE_DATE, perch_version());
	printf(".SH NAME\nperch%s%s \\- ", dash, command->name);
	print_roff(command->summary);
	printf(".SH SYNOPSIS\n.B %s\n[OPTIONS]\n", command_title(command).text);
	print_roff(command->usage ?: "");
	puts(".SH DESCRIPTION");
	print_roff(command->description);
	if (command == &default_command)
		print_subcommands();
	print_options(command);
	puts(".SH EXAMPLES\n.nf");
	print_roff(examples);
	free(examples);
	puts(".fi");
	if (command == &default_command)
		fputs(closing_sections, stdout);
	printf(".SH SEE ALSO\n.BR %s\n",
	       command == &default_command ? "libperch (3)" : "perch (1)");
}
