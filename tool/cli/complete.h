/* Shell completion, from the table of commands. */
#ifndef TOOL_CLI_COMPLETE_H
#define TOOL_CLI_COMPLETE_H

/*
 * `words` are those after "perch", the last being the one to complete. Prints the kind of thing
 * that belongs there (words, files, directories, events, pids or command), and for words, a line
 * "word:help" for each. For a command it adds how many of the words precede it.
 */
void print_completions(char **words);

#endif
