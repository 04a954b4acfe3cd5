/* From the names that a user asks to trace to functions. */
#ifndef TOOL_PROBE_FUNCTIONS_H
#define TOOL_PROBE_FUNCTIONS_H

#include "tool/probe/image.h"

/* Start with zeros. */
struct function_choice {
	match_list user;
	ARRAY(const char *) kernel;
};

bool is_kernel_name(struct scoped_name name);

/* Whether the compiler made both from one function. */
bool are_one_function(const struct match *a, const struct match *b);

/* Adds what the name matches, each function once. Dies if that is nothing, or beyond the limit. */
void choose_functions(struct function_choice *choice, const struct image *image,
		      struct arena *arena, struct scoped_name name, size_t limit);
void function_choice_free(struct function_choice *choice);

#endif
