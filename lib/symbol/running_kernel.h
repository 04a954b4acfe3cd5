/* What the kernel that is running says about itself. Modules are named like "[ext4]". */
#ifndef LIB_SYMBOL_RUNNING_KERNEL_H
#define LIB_SYMBOL_RUNNING_KERNEL_H

#include "lib/symbol/build_id.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"

struct build_id running_kernel_build_id(void);
struct build_id running_module_build_id(const char *module);

/* 0 if it is not loaded, or its address is hidden. */
uint64_t running_module_address(const char *module);

#endif
