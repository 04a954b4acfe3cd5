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

/* How many frames, inlined ones too, lie within the first of the program's own; 0 if none is. */
uint32_t runtime_depth(const struct profile *profile, struct stack stack);

/*
 * A stack from its call into the C library outwards: without the kernel, the library's insides, and
 * the code that starts a thread.
 */
struct stack stack_from_library_call(const struct profile *profile, uint32_t id);

#endif
