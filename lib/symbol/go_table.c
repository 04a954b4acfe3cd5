/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#include "lib/symbol/elf_symbols.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* The words that follow the magic. All after TEXT_START are offsets into the section. */
enum { FUNCTION_COUNT, FILE_COUNT, TEXT_START, NAMES, UNITS, FILES, VALUES, FUNCTIONS, WORDS };

static struct cursor from(struct cursor cursor, uint64_t offset)
{
	cursor_bytes(&cursor, offset);
	return cursor;
}

void go_table_read(struct ranges *functions, const struct elf_image *image)
{
	GElf_Shdr header;
	const struct cursor section = image_section_bytes(image, ".gopclntab", &header);
	struct cursor next = section, table;
	uint32_t magic = cursor_u32(&next), start;
	uint64_t words[WORDS];

	cursor_u32(&next); /* the sizes of instructions and pointers */
	for (size_t i = 0; i < WORDS; i++)
		words[i] = image_read_word(image, &next);
	if (next.failed || (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || !words[TEXT_START])
		return;
	next = table = from(section, words[FUNCTIONS]);
	start = cursor_u32(&next);
	for (uint64_t left = words[FUNCTION_COUNT]; left > 0; left--) {
		struct cursor function = from(from(table, cursor_u32(&next)), sizeof(start));
		struct cursor text = from(from(section, words[NAMES]), cursor_u32(&function));
		const char *name = cursor_string(&text);
		uint32_t end = cursor_u32(&next);

		if (next.failed || function.failed || !name[0] || end < start ||
		    !ranges_add(functions, words[TEXT_START] + start, end - start, name))
			return;
		start = end;
	}
}
