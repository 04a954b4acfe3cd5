/* The bounds of functions, from the unwind tables that even stripped code keeps. */
#include "lib/symbol/elf_symbols.h"
#include "lib/unwind/table.h"

void eh_frame_read(struct ranges *functions, const struct image *image)
{
	GElf_Shdr header;
	struct cursor bytes = image_section_bytes(image, ".eh_frame", &header);
	struct cfi_table table = {
		.frames = {bytes, header.sh_addr},
		.word_size = gelf_fsize(image->elf, ELF_T_ADDR, 1, EV_CURRENT),
	};
	struct cfi_entry entry;

	for (uint64_t position = 0; cfi_next(&table, &position, &entry);)
		if (!ranges_add(functions, entry.start, entry.size, NULL))
			return;
}
