#include "tool/base/text.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "tool/base/fatal.h"

#define ESCAPE_WIDTH 4

size_t text_decode(const char *text, uint32_t *character)
{
	static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	uint8_t first = (uint8_t)text[0];
	size_t size = first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : first < 0xf8 ? 4 : 0;
	uint32_t value = first & (0x7fU >> size);

	*character = first;
	if (!size)
		return first < 0x80;
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text[i] & 0x3f);
	}
	*character = value;
	return value < least[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff)
		       ? 0
		       : size;
}

/* Also line separators, and the marks that reorder the text around them. */
static bool is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

size_t text_printable(const char *text)
{
	uint32_t character;
	size_t size = text_decode(text, &character);

	return is_control(character) ? 0 : size;
}

size_t text_printable_run(const char *text)
{
	for (const char *next = text;;) {
		size_t size;

		while (*next >= ' ' && *next <= '~')
			next++;
		size = *next ? text_printable(next) : 0;
		if (!size)
			return (size_t)(next - text);
		next += size;
	}
}

void text_escape(struct buffer *buffer, const char *text)
{
	for (;;) {
		size_t size = text_printable_run(text);

		buffer_add(buffer, text, size);
		text += size;
		if (!*text)
			break;
		buffer_printf(buffer, "\\x%02x", (uint8_t)*text++);
	}
	must(!buffer->failed);
	buffer->bytes[buffer->size] = 0;
}

static int character_width(const char *text)
{
	static bool has_locale;
	uint32_t character;
	int width;

	if (text_decode(text, &character) == 1)
		return 1;
	if (!has_locale)
		setlocale(LC_CTYPE, "");
	has_locale = true;
	width = wcwidth((wchar_t)character);
	return width < 0 ? 1 : width;
}

int text_width(const char *text)
{
	int width = 0;

	while (*text) {
		bool is_plain = *text >= ' ' && *text <= '~';
		size_t size = is_plain ? 1 : text_printable(text);

		width += is_plain ? 1 : size ? character_width(text) : ESCAPE_WIDTH;
		text += MAX(size, 1);
	}
	return width;
}

struct short_text id_text(int64_t id)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%" PRId64, id);
	return result;
}

struct short_text count_text(uint64_t count)
{
	struct short_text result = {0};
	char digits[24], *next = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return result;
}

/* Three significant digits, in the largest of four units that go up by thousands. */
static struct short_text scaled_text(uint64_t amount, const char *const units[4])
{
	struct short_text result;
	double value = (double)amount;
	int unit = 0;

	for (; value >= 999.5 && unit < 3; unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s",
		 !unit || value >= 99.95 ? 0
		 : value >= 9.995	 ? 1
					 : 2,
		 value, units[unit]);
	return result;
}

struct short_text duration_text(uint64_t ns)
{
	return scaled_text(ns, (const char *[]){"ns", "us", "ms", "s"});
}

struct short_text size_text(uint64_t bytes)
{
	return scaled_text(bytes, (const char *[]){"B", "kB", "MB", "GB"});
}

struct short_text percent_text(double fraction)
{
	struct short_text result;

	/* Only the whole is shown as 100%. */
	if (fraction > 0.999 && fraction < 1)
		fraction = 0.999;
	/* A long table is mostly these, and printf is slow to round. */
	if (fraction >= 0 && fraction < 0.099) {
		int tenths = (int)lrint(fraction * 1000);

		return (struct short_text){
			{(char)('0' + tenths / 10), '.', (char)('0' + tenths % 10), '%'}};
	}
	snprintf(result.text, sizeof(result.text), "%.1f%%", fraction * 100);
	return result;
}
