#include "lib/unwind/cfi.h"

#include <dwarf.h>

#include "lib/unwind/row.h"

struct compiler {
	const struct unwind_arch *arch;
	const struct cfi_table *table;
	uint64_t return_column;
	struct rule_draft *draft;
};

/* On x86, the column of the return address is no register but the pc. */
static uint8_t register_number(const struct compiler *compiler, uint64_t column)
{
	if (column == compiler->return_column && compiler->arch->link_register == NO_REGISTER)
		return UNWIND_PC;
	return column < UNWIND_PC ? (uint8_t)column : NO_REGISTER;
}

static int64_t read_constant(struct cursor *code, uint8_t opcode)
{
	switch (opcode) {
	case DW_OP_const1u:
		return cursor_u8(code);
	case DW_OP_const1s:
		return (int8_t)cursor_u8(code);
	case DW_OP_const2u:
		return cursor_u16(code);
	case DW_OP_const2s:
		return (int16_t)cursor_u16(code);
	case DW_OP_const4u:
		return cursor_u32(code);
	case DW_OP_const4s:
		return (int32_t)cursor_u32(code);
	case DW_OP_constu:
		return (int64_t)cursor_uleb(code);
	case DW_OP_consts:
		return cursor_sleb(code);
	default:
		return (int64_t)cursor_u64(code);
	}
}

/* An operation that we do not know is kept, and fails when it is run. */
static bool translate(const struct compiler *compiler, struct cursor *code, struct operation *to)
{
	uint8_t opcode = cursor_u8(code), source = 0;
	int64_t operand = 0;

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		operand = opcode - DW_OP_lit0;
		opcode = DW_OP_consts;
	} else if (opcode >= DW_OP_const1u && opcode <= DW_OP_consts) {
		operand = read_constant(code, opcode);
		opcode = DW_OP_consts;
	} else if (opcode == DW_OP_bregx || (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31)) {
		source = register_number(compiler, opcode == DW_OP_bregx
							   ? cursor_uleb(code)
							   : (uint64_t)opcode - DW_OP_breg0);
		operand = cursor_sleb(code);
		opcode = DW_OP_bregx;
	} else if (opcode == DW_OP_plus_uconst) {
		operand = (int64_t)cursor_uleb(code);
	}
	*to = (struct operation){opcode, source, (int32_t)operand};
	return !code->failed && operand == to->operand && source != NO_REGISTER;
}

static bool add_operations(const struct compiler *compiler, struct recovery *recovery)
{
	struct rule_draft *draft = compiler->draft;
	union rule_part *parts = draft->rule.parts;
	struct cursor rest = compiler->table->frames.bytes, code;
	size_t count = draft->part_count;

	cursor_bytes(&rest, (uint64_t)recovery->offset);
	code = cursor_slice(&rest, cursor_uleb(&rest));
	/* The expression of a register starts with the CFA on its stack. */
	if (recovery != &draft->rule.cfa && count < RULE_MAX_PARTS)
		parts[count++].operation = (struct operation){DW_OP_call_frame_cfa};
	while (cursor_left(&code))
		if (count == RULE_MAX_PARTS ||
		    !translate(compiler, &code, &parts[count++].operation))
			return false;
	recovery->source = (uint16_t)(count - draft->part_count);
	recovery->offset = (int32_t)draft->part_count;
	draft->part_count = count;
	return true;
}

/* Turns a recovery of a row into one of a rule. */
static void finish_recovery(const struct compiler *compiler, struct recovery *recovery)
{
	if (recovery->method == IS_REGISTER_PLUS)
		recovery->source = register_number(compiler, recovery->source);
	if ((recovery->method == IS_COMPUTED || recovery->method == SAVED_AT_COMPUTED) &&
	    !add_operations(compiler, recovery))
		*recovery = (struct recovery){recovery->target, IS_LOST};
}

static void compile_registers(const struct compiler *compiler, const struct row *row)
{
	struct unwind_rule *rule = &compiler->draft->rule;

	for (uint64_t left = row->changed; left; left &= left - 1) {
		unsigned column = (unsigned)__builtin_ctzll(left);
		struct recovery recovery = row->columns[column];

		recovery.target = register_number(compiler, column);
		if (recovery.method != SAVED_AT_CFA)
			rule->flags |= RULE_INDIRECT;
		rule_add_recovery(compiler->draft, recovery);
	}
	for (size_t i = 0; i < rule->recovery_count; i++)
		finish_recovery(compiler, &rule->parts[i].recovery);
}

static const struct recovery *recovery_of(const struct unwind_rule *rule, unsigned target)
{
	for (size_t i = 0; i < rule->recovery_count; i++)
		if (rule->parts[i].recovery.target == target)
			return &rule->parts[i].recovery;
	return NULL;
}

/* A function that realigns its stack keeps a frame record too, and finds its CFA through that. */
static bool is_at_frame_pointer(const struct unwind_arch *arch, const struct unwind_rule *rule,
				const struct recovery *recovery)
{
	const struct operation *last;

	if (recovery->method != SAVED_AT_COMPUTED || !recovery->source)
		return false;
	last = &rule->parts[recovery->offset + recovery->source - 1].operation;
	return last->code == DW_OP_bregx && last->source == arch->frame_pointer && !last->operand;
}

static void find_frame_record(const struct unwind_arch *arch, struct unwind_rule *rule)
{
	const struct recovery *pointer = recovery_of(rule, arch->frame_pointer);
	const struct recovery *back = recovery_of(rule, rule->return_register);

	if (!pointer || !back || back->method != SAVED_AT_CFA)
		return;
	if (is_at_frame_pointer(arch, rule, pointer))
		rule->flags |= RULE_FRAME_RECORD;
	if (pointer->method != SAVED_AT_CFA ||
	    (int64_t)pointer->offset + arch->word_size != back->offset)
		return;
	/* On x86 any function may push %rbp first. On arm64 the CFA seldom names the pointer. */
	if (arch->link_register != NO_REGISTER ||
	    (rule->cfa.method == IS_REGISTER_PLUS && rule->cfa.source == arch->frame_pointer)) {
		rule->flags |= RULE_FRAME_RECORD;
		rule->record_offset = pointer->offset;
	}
}

bool rule_from_cfi(const struct unwind_arch *arch, struct cfi_table *table, uint64_t address,
		   struct rule_draft *draft)
{
	struct compiler compiler = {arch, table, .draft = draft};
	struct unwind_rule *rule = &draft->rule;
	struct cfi_entry entry;
	struct row row;

	if (!cfi_find(table, address, &entry) || entry.return_column >= UNWIND_PC ||
	    !row_at(table, &entry, address, &row))
		return false;
	if (row.undefined & REGISTER_BIT(entry.return_column)) {
		rule_begin(draft, RULE_ROOT, 0);
		return true;
	}
	compiler.return_column = entry.return_column;
	rule_begin(draft, RULE_DESCRIBED, entry.signal ? RULE_SIGNAL : 0);
	rule->return_register = register_number(&compiler, entry.return_column);
	compile_registers(&compiler, &row);
	rule->cfa = row.cfa;
	finish_recovery(&compiler, &rule->cfa);
	find_frame_record(arch, rule);
	return rule->cfa.method != IS_LOST;
}
