/* Machine code as text, by capstone. */
#ifndef TOOL_ANALYSIS_DISASSEMBLER_H
#define TOOL_ANALYSIS_DISASSEMBLER_H

#include <stddef.h>
#include <stdint.h>

struct decoded {
	size_t size;	 /* never 0, even for bytes that make no sense */
	uint64_t target; /* of a direct jump or call, or 0 */
	char text[256];
};

/* `machine` is an ELF EM_ value. Without a disassembler for it, gives NULL and the reason. */
struct disassembler *disassembler_open(unsigned machine, const char **reason);
void disassembler_close(struct disassembler *disassembler);

struct decoded disassemble(struct disassembler *disassembler, const uint8_t *code, size_t size,
			   uint64_t address);

#endif
