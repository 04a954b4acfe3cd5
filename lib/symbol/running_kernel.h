/* What the kernel that is running says about itself. Modules are named like "[ext4]". */
#ifndef LIB_SYMBOL_RUNNING_KERNEL_H
#define LIB_SYMBOL_RUNNING_KERNEL_H

#include "lib/symbol/build_id.h"
#include "lib/symbol/kallsyms.h"

struct build_id running_kernel_build_id(void);
struct build_id running_module_build_id(const char *module);

/* 0 if it is not loaded, or its address is hidden. */
uint64_t running_module_address(const char *module);

/*
 * The kernel takes tens of milliseconds to print its symbols, which is more than all the rest of a
 * short recording. So reading them leaves a copy of the core's in the user's cache directory.
 */
bool running_kernel_read(struct kallsyms *kallsyms);

/* Reads that copy, which may be from an earlier boot. */
bool cached_kernel_read(struct kallsyms *kallsyms, const char *build_id);

#endif
