/* Compiling call frame information, as libdw gives it, to a rule. */
#ifndef LIB_UNWIND_CFI_H
#define LIB_UNWIND_CFI_H

#include <elfutils/libdw.h>

#include "lib/unwind/arch.h"

/* False if the CFI says nothing usable about this linked address. `cfi` may be NULL. */
bool rule_from_cfi(const struct unwind_arch *arch, Dwarf_CFI *cfi, uint64_t address,
		   struct rule_draft *draft);

#endif
