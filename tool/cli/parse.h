/* Filling a command's settings from its words. */
#ifndef TOOL_CLI_PARSE_H
#define TOOL_CLI_PARSE_H

#include "tool/cli/command.h"

#define for_each_option(group, option, command)                                             \
	for (const struct option_group *group = (command)->groups; group && group->options; \
	     group++)                                                                       \
		for (const struct option_spec *option = group->options; option->name; option++)

/* Parses the words, dying if they are bad, and runs the command. Returns its status. */
int run_command(const struct command *command, char **words);

/* The option that a word such as "-F" or "--freq" names, or NULL. `found` may be NULL. */
const struct option_spec *find_option(const struct command *command, const char *word,
				      const struct option_group **found);

#endif
