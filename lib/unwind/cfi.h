/* Compiling call frame information to a rule. */
#ifndef LIB_UNWIND_CFI_H
#define LIB_UNWIND_CFI_H

#include "lib/unwind/arch.h"
#include "lib/unwind/table.h"

/* False if the table says nothing usable about this linked address. */
bool rule_from_cfi(const struct unwind_arch *arch, struct cfi_table *table, uint64_t address,
		   struct rule_draft *draft);

#endif
