/* Rules from the CFI of real binaries, with libdw as a second opinion. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "lib/symbol/sections.h"
#include "lib/unwind/cfi.h"
#include "tests/lib/harness.h"

#define PROBES_PER_FUNCTION 4

static void compare_register(const struct unwind_rule *rule, Dwarf_Frame *frame, int column,
			     unsigned target)
{
	const struct recovery *ours = NULL;
	Dwarf_Op simple[3], *theirs;
	size_t count;

	for (size_t i = 0; i < rule->recovery_count; i++)
		if (rule->parts[i].recovery.target == target)
			ours = &rule->parts[i].recovery;
	assert_int_equal(dwarf_frame_register(frame, column, simple, &theirs, &count), 0);
	assert_int_equal(ours != NULL, count != 0);
	if (ours && ours->method == SAVED_AT_CFA)
		assert_int_equal(ours->offset, count == 2 ? theirs[1].number : 0);
	if (ours && ours->method == SAVED_AT_COMPUTED)
		assert_int_equal(ours->source, count);
}

static void compare_rule(const struct unwind_arch *arch, const struct unwind_rule *rule,
			 Dwarf_Frame *frame)
{
	bool signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &signal);
	Dwarf_Op *cfa;
	size_t count;

	assert_int_equal(signal, (rule->flags & RULE_SIGNAL) != 0);
	assert_int_equal(dwarf_frame_cfa(frame, &cfa, &count), 0);
	if (rule->cfa.method == IS_REGISTER_PLUS) {
		assert_int_equal(rule->cfa.source, cfa->number);
		assert_int_equal(rule->cfa.offset, cfa->number2);
	} else {
		assert_int_equal(rule->cfa.source, count);
	}
	compare_register(rule, frame, return_column, rule->return_register);
	for (int column = 0; column < return_column; column++)
		if (column != arch->stack_pointer)
			compare_register(rule, frame, column, column);
}

static size_t compare_table(const struct unwind_arch *arch, struct cfi_table *table, Dwarf_CFI *cfi)
{
	uint64_t seed = 1, position = 0;
	struct cfi_entry entry;
	size_t compared = 0;

	while (cfi_next(table, &position, &entry)) {
		for (int i = 0; i < PROBES_PER_FUNCTION; i++) {
			uint64_t address = entry.start + random_next(&seed) % entry.size;
			struct rule_draft draft;
			Dwarf_Frame *frame;

			if (dwarf_cfi_addrframe(cfi, address, &frame) != 0)
				continue;
			assert_true(rule_from_cfi(arch, table, address, &draft));
			if (draft.rule.kind != RULE_ROOT)
				compare_rule(arch, &draft.rule, frame);
			free(frame);
			compared++;
		}
	}
	cfi_table_free(table);
	return compared;
}

static size_t compare_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	struct cfi_table table = {0}, unindexed;
	size_t compared = 0;
	GElf_Ehdr header;

	if (read_eh_frame(elf, &table) && gelf_getehdr(elf, &header)) {
		const struct unwind_arch *arch = unwind_arch_of_elf(header.e_machine);
		Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);

		unindexed = (struct cfi_table){table.frames, .word_size = table.word_size};
		compared = compare_table(arch, &table, cfi);
		assert_int_equal(compare_table(arch, &unindexed, cfi), compared);
		dwarf_cfi_end(cfi);
	}
	elf_end(elf);
	close(fd);
	return compared;
}

static int compare_object(struct dl_phdr_info *object, size_t size, void *compared)
{
	if (object->dlpi_name[0] == '/')
		*(size_t *)compared += compare_file(object->dlpi_name);
	return 0;
}

TEST(rules_agree_with_libdw_in_every_loaded_library)
{
	size_t compared = 0;

	elf_version(EV_CURRENT);
	dl_iterate_phdr(compare_object, &compared);
	assert_true(compared > 1000);
}
