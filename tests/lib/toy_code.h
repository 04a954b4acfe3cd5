/* A few functions with made-up CFI and code, for the unwinder of any processor to walk. */
#ifndef TESTS_LIB_TOY_CODE_H
#define TESTS_LIB_TOY_CODE_H

#include <dwarf.h>
#include <string.h>

#include "common/arena.h"
#include "common/buffer.h"
#include "common/macros.h"
#include "lib/unwind/cfi.h"
#include "lib/unwind/unwind.h"

#define TOY_FUNCTIONS 8
#define TOY_FUNCTION_SIZE 32
#define TOY_TEXT 0x1000
#define TOY_ADDRESS(function, offset) (TOY_TEXT + (function)*TOY_FUNCTION_SIZE + (offset))

struct toy_function {
	const uint8_t *cfi; /* DW_CFA_ instructions; NULL if it has none */
	size_t cfi_size;
	bool signal;
	uint8_t flags; /* added to its rules */
};

struct toy_code {
	const struct unwind_arch *arch;
	struct toy_function functions[TOY_FUNCTIONS];
	uint8_t bytes[CODE_REACH + TOY_FUNCTIONS * TOY_FUNCTION_SIZE + CODE_REACH];
	const struct unwind_rule *rules[TOY_FUNCTIONS * TOY_FUNCTION_SIZE];
	struct arena arena;
};

static inline uint8_t *toy_place(struct toy_code *toy, uint64_t address)
{
	return toy->bytes + CODE_REACH + (address - TOY_TEXT);
}

static inline void toy_end_entry(struct buffer *out, size_t start)
{
	uint32_t length;

	buffer_pad(out, 8);
	length = out->size - start - sizeof(length);
	memcpy(out->bytes + start, &length, sizeof(length));
}

static inline void toy_add_eh_frame(struct buffer *out, const struct unwind_arch *arch,
				    const struct toy_function *function)
{
	size_t cie = out->size, fde;

	buffer_add_u64(out, 0); /* the length, and the id of a CIE */
	buffer_add_u8(out, 1);
	buffer_add_string(out, function->signal ? "zRS" : "zR");
	buffer_add_uleb(out, 1);
	buffer_add_u8(out, 0x80 - arch->word_size);
	buffer_add_u8(out, arch == &unwind_arm64 ? arch->link_register : 2 * arch->word_size);
	buffer_add_uleb(out, 1);
	buffer_add_u8(out, DW_EH_PE_udata4);
	toy_end_entry(out, cie);
	fde = out->size;
	buffer_add_u32(out, 0);
	buffer_add_u32(out, out->size - cie);
	buffer_add_u32(out, TOY_TEXT);
	buffer_add_u32(out, TOY_FUNCTION_SIZE);
	buffer_add_uleb(out, 0);
	buffer_add(out, function->cfi, function->cfi_size);
	toy_end_entry(out, fde);
	buffer_add_u32(out, 0);
}

static inline bool toy_compile(const struct unwind_arch *arch, const struct toy_function *function,
			       uint64_t offset, struct rule_draft *draft)
{
	struct cfi_table table = {.word_size = arch->word_size};
	struct buffer section = {0};
	bool compiled;

	toy_add_eh_frame(&section, arch, function);
	table.frames.bytes = cursor_over(section.bytes, section.size);
	compiled = rule_from_cfi(arch, &table, TOY_TEXT + offset, draft);
	cfi_table_free(&table);
	buffer_free(&section);
	return compiled;
}

static inline const struct unwind_rule *toy_rule_at(void *context, uint64_t address)
{
	struct toy_code *toy = context;
	uint64_t offset = address - TOY_TEXT;
	const struct toy_function *function;
	struct rule_draft draft;

	if (offset >= COUNT_OF(toy->rules))
		return NULL;
	if (toy->rules[offset])
		return toy->rules[offset];
	function = &toy->functions[offset / TOY_FUNCTION_SIZE];
	if (!(function->cfi &&
	      toy_compile(toy->arch, function, offset % TOY_FUNCTION_SIZE, &draft)) &&
	    !rule_from_idiom(toy->arch, toy_place(toy, address), &draft))
		rule_begin(&draft, RULE_UNDESCRIBED, 0);
	draft.rule.flags |= function->flags;
	toy->rules[offset] = arena_copy(&toy->arena, &draft.rule, rule_size(&draft));
	return toy->rules[offset];
}

static inline enum call_site toy_call_before(void *context, uint64_t return_address)
{
	struct toy_code *toy = context;
	struct call call;

	if (!toy->arch->decode_call(toy_place(toy, return_address), &call))
		return CALL_NONE;
	return call.direct ? CALL_OF_DESCRIBED : CALL_OF_ANY;
}

static inline enum perch_stack_end toy_unwind(struct toy_code *toy, struct unwind_sample sample,
					      struct unwind_result *result)
{
	const struct unwind_code code = {toy_rule_at, toy_call_before, toy};
	enum perch_stack_end end;

	sample.arch = toy->arch;
	end = unwind(&sample, &code, result);
	arena_free(&toy->arena);
	memset(toy->rules, 0, sizeof(toy->rules));
	return end;
}

#endif
