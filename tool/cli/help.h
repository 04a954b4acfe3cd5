/* Help, from the table of commands. */
#ifndef TOOL_CLI_HELP_H
#define TOOL_CLI_HELP_H

#include "tool/base/text.h"
#include "tool/cli/command.h"

/* "perch report", or just "perch". */
struct short_text command_title(const struct command *command);

/* The examples, with their comments in one column. Free it. */
char *aligned_examples(const struct command *command, int indent);

void print_command_help(const struct command *command);

#endif
