/* Telling a program's own code from the C library and the language's runtime below it. */
#ifndef TOOL_MODEL_RUNTIME_H
#define TOOL_MODEL_RUNTIME_H

#include "tool/model/profile.h"

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Globs, in any letter case. NULL text matches nothing. */
bool matches_any(const char *const *patterns, const char *text);

bool is_glibc(const char *module_name);

/* "write" for "__GI___libc_write", as glibc's debug symbols have it. Other names stay. */
const char *without_glibc_prefix(const char *function);

/* The file may be NULL. */
bool is_runtime_code(const char *module_name, const char *function, const char *file);

/* Remembers which functions are the program's own, which is slow to find. Start with {profile}. */
struct own_code {
	const struct profile *profile;
	ARRAY(uint8_t) verdicts; /* by function */
};

/* Neither the kernel's nor a runtime's. */
bool is_own_function(struct own_code *own, uint32_t function);
void own_code_free(struct own_code *own);

/*
 * Every wait ends in the scheduler, so its self time goes to this index in its stack: the innermost
 * site in one of the program's own functions, or else the innermost outside the kernel, or else 0.
 */
size_t waiting_site(struct own_code *own, struct stack stack);

/* How many frames, inlined ones too, lie within the first of the program's own; 0 if none is. */
uint32_t runtime_depth(const struct profile *profile, struct stack stack);

/*
 * A stack from its call into the C library outwards: without the kernel, the library's insides, and
 * the code that starts a thread.
 */
struct stack stack_from_library_call(const struct profile *profile, uint32_t id);

#endif
