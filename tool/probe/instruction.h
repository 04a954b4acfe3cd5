/* Just enough decoding of machine code to walk a function, and to see where control leaves it. */
#ifndef TOOL_PROBE_INSTRUCTION_H
#define TOOL_PROBE_INSTRUCTION_H

#include <elf.h>

#include "common/macros.h"

#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#else
#define NATIVE_MACHINE EM_AARCH64
#endif

enum flow {
	FLOW_ONWARD,	 /* calls too */
	FLOW_LANDING,	 /* marks the target of an indirect branch, and does nothing */
	FLOW_TABLE_LOAD, /* as before the jump of a switch */
	FLOW_RETURN,
	FLOW_JUMP,	 /* to `target`, perhaps on a condition */
	FLOW_SLOT_JUMP,	 /* to the address that is stored at `target` */
	FLOW_TABLE_JUMP, /* to a case of a switch */
	FLOW_COMPUTED_JUMP,
};

struct instruction {
	size_t size; /* 0 if the bytes are no instruction */
	enum flow flow;
	uint64_t target;
};

struct instruction decode_x86_64(const uint8_t *code, size_t size, uint64_t address);
struct instruction decode_arm64(const uint8_t *code, size_t size, uint64_t address);

/* Such as `rep stosb`. */
bool is_x86_repeated_string(const uint8_t *code, size_t size);

#endif
