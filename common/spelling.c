#include "common/spelling.h"

#include <ctype.h>
#include <string.h>

#include "common/macros.h"

#define MAX_LENGTH sizeof(((struct spelling *)0)->best)

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, with three rows of the table. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][MAX_LENGTH] = {{0}};

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3],
		       *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t cost = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);

			cost = MIN(cost, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				cost = MIN(cost, two_above[j - 2] + 1);
			row[j] = cost;
		}
	}
	return rows[a_length % 3][b_length];
}

void spelling_consider(struct spelling *spelling, const char *candidate)
{
	size_t typed_length = strlen(spelling->typed), length = strlen(candidate);
	size_t limit = MIN(typed_length / 4 + 1, 4), distance;

	if (length >= MAX_LENGTH || length > typed_length + limit || typed_length > length + limit)
		return;
	distance = edit_distance(spelling->typed, typed_length, candidate, length);
	if (distance <= limit && (!spelling->best[0] || distance < spelling->distance)) {
		memcpy(spelling->best, candidate, length + 1);
		spelling->distance = distance;
	}
}
