/*
 * A block of stored names is a version byte and then items, each a tag byte and its fields.
 * Numbers are ULEB128. A "step" is the difference from the same field of the module's item before,
 * with its sign in the lowest bit. Texts and scopes are numbered from 1 in each block; 0 is none.
 * A function with no size and no name marks an address that the recorder could not name.
 */
#ifndef LIB_SYMBOL_STORED_FORMAT_H
#define LIB_SYMBOL_STORED_FORMAT_H

#include <stdint.h>

#define STORED_VERSION 1

enum stored_tag {
	STORED_MODULE = 1, /* checksum, build id, keys, ""; the items that follow are its */
	STORED_FUNCTION, /* step of the start, size, name; if that is "", label - start as a step */
	STORED_SEGMENT,	 /* of code: offset, address, size */
	STORED_VARIABLE, /* step of the linked address, size, name */
	STORED_TEXT,	 /* a string */
	STORED_SCOPE,	 /* the scope that it is inlined into, name's text, file's text, line */
	STORED_LINE,	 /* step of the offset, scope, file's text, step of the line */
	STORED_CODE, /* step of the start, size, name, time, order, count * (offset, line, text) */
};

/* What steps count from. */
struct stored_position {
	uint64_t address;
	uint64_t line;
};

#endif
