/* `perch -- CMD`: record, then report. */
#include "tool/cli/command.h"

const struct command default_command = {.name = "", .summary = "profile a program"};
