/* Finding the word that a typo meant. */
#ifndef COMMON_SPELLING_H
#define COMMON_SPELLING_H

#include <stddef.h>

struct spelling {
	const char *typed;
	char best[128]; /* "" until a candidate is close enough */
	size_t distance;
};

void spelling_consider(struct spelling *spelling, const char *candidate);

#endif
