/* Unwinds any registers, stack and callchain through any CFI and code. unwind_seeds.py has the
 * layout. */
#include <stdlib.h>

#include "lib/base/cursor.h"
#include "tests/lib/toy_code.h"

#define MAX_CHAIN 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_functions(struct cursor *input, struct toy_code *toy)
{
	for (size_t i = 0; i < TOY_FUNCTIONS; i++) {
		struct toy_function *function = &toy->functions[i];
		uint8_t flags = cursor_u8(input);

		function->signal = flags & RULE_SIGNAL;
		function->flags = flags & (RULE_GO | RULE_NO_PROLOGUE);
		function->cfi_size = cursor_u8(input);
		function->cfi = function->cfi_size ? cursor_bytes(input, function->cfi_size) : NULL;
	}
	for (size_t i = 0; i < COUNT_OF(toy->rules); i++)
		*toy_place(toy, TOY_TEXT + i) = cursor_u8(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct unwind_arch *const all[] = {&unwind_x86_64, &unwind_arm64,
							&unwind_i386};
	static struct unwind_result result;
	struct cursor input = cursor_over(data, size);
	struct toy_code toy = {all[cursor_u8(&input) % COUNT_OF(all)]};
	uint64_t values[UNWIND_REGISTERS], chain[MAX_CHAIN];
	struct perch_registers registers = {.mask = cursor_u64(&input), .values = values};
	struct unwind_sample sample = {.registers = &registers, .chain = chain};
	enum perch_stack_end end;

	read_functions(&input, &toy);
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		values[i] = cursor_u64(&input);
	sample.chain_length = cursor_u8(&input) % MAX_CHAIN;
	for (size_t i = 0; i < sample.chain_length; i++)
		chain[i] = cursor_u64(&input);
	sample.stack = input.next;
	sample.stack_size = cursor_left(&input);
	end = toy_unwind(&toy, sample, &result);
	if (result.depth > UNWIND_MAX_DEPTH || (!result.depth && end != PERCH_STACK_NOT_RECORDED))
		abort();
	/* Whatever the input, every caller is in code. */
	for (size_t i = 1; i < result.depth; i++)
		if (result.addresses[i] - 1 - TOY_TEXT > COUNT_OF(toy.rules))
			abort();
	return 0;
}
