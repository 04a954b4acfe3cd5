/*
 * An address space: mappings that do not overlap, in order. A fork shares the whole of it, and a
 * later change copies only the few mappings around it. NULL is an empty one.
 */
#ifndef LIB_SESSION_SPACE_H
#define LIB_SESSION_SPACE_H

#include <stdbool.h>
#include <stdint.h>

struct space;

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* of `start` in what is mapped */
	const struct backing *backing;
};

struct space *space_share(struct space *space);
void space_release(struct space *space);

/* Replaces whatever it overlaps. False when memory runs out; the mappings are then unchanged. */
bool space_insert(struct space **space, const struct mapping *mapping);

/* These give NULL if there is none. A mapping is valid until the next change. */
const struct mapping *space_find(const struct space *space, uint64_t address);
const struct mapping *space_first_ending_after(const struct space *space, uint64_t address);
const struct mapping *space_last_starting_before(const struct space *space, uint64_t address);

#endif
