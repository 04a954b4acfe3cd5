/* Symbols' names, as compilers vary them and as people shorten them. */
#ifndef TOOL_PROBE_NAMES_H
#define TOOL_PROBE_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* Code that the compiler moved out of a function. It is jumped to, not called. */
bool is_fragment(const char *linkage_name);

/* The rest of a function, called by its first lines wherever those were inlined. */
bool is_split_part(const char *linkage_name);

/* The length without the suffix of a copy or a part, such as ".constprop.0". */
size_t original_length(const char *name);

/* The length without a C++ parameter list. */
size_t length_before_parameters(const char *name);

/* Whether `written` is `name` less any of its outer scopes, template arguments and ABI tags. */
bool abbreviates(const char *written, const char *name);

/*
 * The same for a variable, whose scopes may be functions. Their parameters may be left out, or
 * spelt with other spaces and consts. A Rust name may start with crate::.
 */
bool abbreviates_variable(const char *written, const char *name);

#endif
