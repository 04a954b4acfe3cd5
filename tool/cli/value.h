/* The values of options. Each parser dies, naming the option, if the text is bad. */
#ifndef TOOL_CLI_VALUE_H
#define TOOL_CLI_VALUE_H

#include <stdint.h>

#include "common/arena.h"
#include "common/array.h"

uint64_t parse_number(const char *option, const char *text);
uint64_t parse_bytes(const char *option, const char *text);
uint64_t parse_duration(const char *option, const char *text);
double parse_percent(const char *option, const char *text);

/* The position of the text among choices such as "text|json". */
int parse_choice(const char *option, const char *text, const char *choices);

/* The items of each "a,b", trimmed and copied to the arena. Brackets keep their commas. */
string_list split_items(const string_list *words, struct arena *arena);

#endif
