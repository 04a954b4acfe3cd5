/* Reading hexadecimal numbers by the hundred thousand, which strtoull() is too slow for. */
#ifndef LIB_SYMBOL_HEX_H
#define LIB_SYMBOL_HEX_H

#include <stdbool.h>
#include <stdint.h>

#define NOT_A_DIGIT 16u

static inline unsigned hex_digit(char character)
{
	unsigned decimal = (unsigned)(character - '0'),
		 letter = (unsigned)((character | ' ') - 'a');

	return decimal < 10 ? decimal : letter < 6 ? letter + 10 : NOT_A_DIGIT;
}

/* Moves past the number and any "0x". False if there is none, or it is too long. */
static inline bool parse_hex(char **text, uint64_t *value)
{
	char *start = *text + ((*text)[0] == '0' && (*text)[1] == 'x' ? 2 : 0), *next = start;
	uint64_t sum = 0;

	for (unsigned digit; (digit = hex_digit(*next)) != NOT_A_DIGIT; next++)
		sum = sum << 4 | digit;
	*text = next;
	*value = sum;
	return next > start && next - start <= (int)(2 * sizeof(sum));
}

#endif
