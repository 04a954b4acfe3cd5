/* The text of /proc/kallsyms as tables. All zeros is an empty one. */
#ifndef LIB_SYMBOL_KALLSYMS_H
#define LIB_SYMBOL_KALLSYMS_H

#include "common/interner.h"
#include "lib/symbol/ranges.h"

#define KALLSYMS_CORE ""
#define KALLSYMS_MAX_SIZE (256 << 20)

struct kallsyms {
	char *text;
	struct interner owners;	     /* KALLSYMS_CORE, "[ext4]", "[bpf]", ... */
	ARRAY(struct ranges) tables; /* one for each owner; an item is a name */
};

/* Takes over terminated text from malloc(), which may be NULL. False if it has no symbols. */
bool kallsyms_parse(struct kallsyms *kallsyms, char *text);
bool kallsyms_read(struct kallsyms *kallsyms, const char *path);
void kallsyms_free(struct kallsyms *kallsyms);

/* A NULL owner stands for any. */
const struct range *kallsyms_find(const struct kallsyms *kallsyms, const char *owner,
				  uint64_t address);

/* Of a symbol of the core; 0 if there is none. */
uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name);

#endif
