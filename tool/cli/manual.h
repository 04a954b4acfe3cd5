/* Manual pages, from the table of commands. */
#ifndef TOOL_CLI_MANUAL_H
#define TOOL_CLI_MANUAL_H

#include "tool/cli/command.h"

void print_manual(const struct command *command);

#endif
