/* The bounds of functions, from the unwind tables that even stripped code keeps. */
#include <dwarf.h>

#include "lib/symbol/elf_symbols.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

static uint64_t read_value(const struct image *image, struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return image_read_word(image, cursor);
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return (uint64_t)(int16_t)cursor_u16(cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

/* How the entries that share the CIE at `offset` write addresses. */
static uint8_t address_encoding(const struct image *image, struct cursor cie, uint64_t offset)
{
	const char *augmentation;
	uint8_t version;

	cursor_bytes(&cie, offset);
	cursor_u64(&cie); /* length and id */
	version = cursor_u8(&cie);
	augmentation = cursor_string(&cie);
	cursor_uleb(&cie); /* code and data alignment */
	cursor_uleb(&cie);
	version == 1 ? cursor_u8(&cie) : cursor_uleb(&cie); /* return address register */
	for (; *augmentation && !cie.failed; augmentation++) {
		if (*augmentation == 'R')
			return cursor_u8(&cie);
		if (*augmentation == 'z')
			cursor_uleb(&cie);
		else if (*augmentation == 'L')
			cursor_u8(&cie);
		else if (*augmentation == 'P')
			read_value(image, &cie, cursor_u8(&cie));
	}
	return cie.failed ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

void eh_frame_read(struct ranges *functions, const struct image *image)
{
	GElf_Shdr header;
	const struct cursor section = image_section_bytes(image, ".eh_frame", &header);
	uint64_t known_cie = UINT64_MAX;
	uint8_t encoding = DW_EH_PE_omit;

	for (struct cursor rest = section; cursor_left(&rest);) {
		struct cursor entry = cursor_slice(&rest, cursor_u32(&rest));
		uint32_t back = cursor_u32(&entry);
		uint64_t position, start, size;

		if (!back)
			continue;
		position = (uint64_t)(entry.next - section.next);
		if (position - sizeof(back) - back != known_cie) {
			known_cie = position - sizeof(back) - back;
			encoding = address_encoding(image, section, known_cie);
		}
		start = read_value(image, &entry, encoding);
		size = read_value(image, &entry, encoding);
		if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
			start += header.sh_addr + position;
		if (!entry.failed && !ranges_add(functions, start, size, NULL))
			return;
	}
}
