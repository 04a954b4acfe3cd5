/* What the name log needs of JIT modules. */
#ifndef LIB_SYMBOL_JIT_H
#define LIB_SYMBOL_JIT_H

#include "lib/symbol/code_index.h"
#include "lib/symbol/set.h"

/* Reads all that the JIT has written by now. */
void jit_catch_up(struct module *module);

/* `time_ns` is from when the code is to count: that sets apart the processes that shared a pid. */
typedef void code_visitor(struct module *module, const struct code *code, uint64_t time_ns,
			  void *context);

/* Visits what was at a location while it was in use, latest first. False if nothing is known. */
bool jit_for_each_code(const struct location *location, code_visitor *visit, void *context);

#endif
