/* The table of subcommands. */
#include "tool/cli/command.h"

#define COMMAND(name) extern const struct command name##_command;
#include "tool/command/commands.def"
#undef COMMAND

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "tool/command/commands.def" /* NOLINT(readability-duplicate-include) */
	NULL,
};

const struct command *find_command(const char *name)
{
	const struct command *const *command = commands;

	while (*command && strcmp((*command)->name, name) != 0)
		command++;
	return *command;
}
