/* The names of functions in DWARF. */
#ifndef LIB_SYMBOL_DIE_NAME_H
#define LIB_SYMBOL_DIE_NAME_H

#include <elfutils/libdw.h>

#include "common/buffer.h"

/* From the DIE or those that it completes; NULL if none has the attribute. */
const char *die_string(Dwarf_Die *die, unsigned attribute);

/* A namespace, or a type that can have member functions. */
bool tag_is_container(int tag);

/* Its mangled name, or else its qualified one. May be in `scratch`, or NULL. */
const char *die_function_name(Dwarf_Die *function, struct buffer *scratch);

#endif
