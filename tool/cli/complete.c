#include "tool/cli/complete.h"

#include <stdio.h>

#include "common/macros.h"
#include "tool/cli/parse.h"

static void complete_value(const struct option_spec *option)
{
	static const char *const kinds[][2] = {
		{"FILE", "files"}, {"DIR", "directories"}, {"EVENTS", "events"},
		{"PIDS", "pids"},  {"TIDS", "pids"},
	};
	const char *value = option->value ?: "";

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strcmp(value, kinds[i][0]) == 0) {
			puts(kinds[i][1]);
			return;
		}
	}
	puts("words");
	for (const char *choice = value; strchr(value, '|') && *choice; choice += *choice == '|') {
		printf("%.*s:\n", (int)strcspn(choice, "|["), choice);
		choice = strchrnul(choice, '|');
	}
}

static void complete_option(const struct command *command)
{
	puts("words");
	for_each_option(group, option, command)
		if (option->help)
			printf("--%s:%s\n", option->name, option->help);
	puts("--help:show the options and some examples");
}

static void complete_subcommand(void)
{
	puts("words");
	for (const struct command *const *command = commands; *command; command++)
		printf("%s:%s\n", (*command)->name, (*command)->summary);
}

/* The option at the end of a word such as -gF or --freq, if its value is the next word. */
static const struct option_spec *awaits_value(const struct command *command, const char *word)
{
	const struct option_spec *option = find_option(command, word, NULL);

	if (option && word[1] != '-') {
		for (word++; option && option->type == OPTION_FLAG && word[1]; word++)
			option = find_option(command, (char[]){'-', word[1], 0}, NULL);
		if (word[1])
			return NULL;
	}
	return option && option->type != OPTION_FLAG && !strchr(word, '=') ? option : NULL;
}

void print_completions(char **words)
{
	const struct command *command = words[0] && words[1] ? find_command(words[0]) : NULL;
	size_t next = command ? 1 : 0;

	if (!words[0] || (!command && words[0][0] != '-')) {
		complete_subcommand();
		return;
	}
	command = command ?: &default_command;
	for (; words[next + 1]; next++) {
		const struct option_spec *option = awaits_value(command, words[next]);
		bool ends_options = strcmp(words[next], "--") == 0;

		if (option && !words[++next + 1]) {
			complete_value(option);
			return;
		}
		if (!option && command->takes_command &&
		    (ends_options || (words[next][0] != '-' && !command->takes_operands))) {
			printf("command\n%zu\n", next + ends_options);
			return;
		}
	}
	if (words[next][0] == '-' || (!command->takes_operands && !command->takes_command))
		complete_option(command);
	else if (command->takes_operands)
		puts("files");
	else
		printf("command\n%zu\n", next);
}
