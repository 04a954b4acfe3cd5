#include "lib/unwind/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

struct expression {
	Dwarf_Op *operations;
	size_t count;
};

static bool fits(Dwarf_Word value)
{
	return (Dwarf_Sword)value == (int32_t)value;
}

/* x86's DWARF numbers give the return address a column just past the general registers. */
static uint16_t register_number(Dwarf_Word column, int return_column,
				const struct unwind_arch *arch)
{
	if (column == (Dwarf_Word)return_column && arch->link_register == NO_REGISTER)
		return UNWIND_PC;
	return column < UNWIND_PC ? (uint16_t)column : NO_REGISTER;
}

struct compiler {
	const struct unwind_arch *arch;
	int return_column;
	struct rule_draft *draft;
};

static bool translate(const struct compiler *compiler, const Dwarf_Op *from, struct operation *to)
{
	Dwarf_Word operand = from->number, column = 0;
	uint8_t code = from->atom;

	if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
		operand = code - DW_OP_lit0;
		code = DW_OP_consts;
	} else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
		code = DW_OP_consts;
	} else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
		column = code - DW_OP_breg0;
		code = DW_OP_bregx;
	} else if (code == DW_OP_bregx) {
		column = from->number;
		operand = from->number2;
	}
	*to = (struct operation){code,
				 register_number(column, compiler->return_column, compiler->arch),
				 (int32_t)operand};
	return fits(operand) && to->source != NO_REGISTER;
}

/* Recognises what needs no expression; for the rest, only chooses the method. */
static struct recovery classify(const struct compiler *compiler, struct expression *expression,
				bool is_value)
{
	const Dwarf_Op *first = expression->operations;
	struct operation operation;

	if (first[expression->count - 1].atom == DW_OP_stack_value) {
		is_value = true;
		expression->count--;
	}
	if (expression->count == 1 && first->atom == DW_OP_regx) {
		uint16_t source =
			register_number(first->number, compiler->return_column, compiler->arch);

		return (struct recovery){.method =
						 source == NO_REGISTER ? IS_LOST : IS_REGISTER_PLUS,
					 .source = source};
	}
	if (expression->count == 1 && is_value && translate(compiler, first, &operation) &&
	    operation.code == DW_OP_bregx)
		return (struct recovery){.method = IS_REGISTER_PLUS,
					 .source = operation.source,
					 .offset = operation.operand};
	if (first->atom == DW_OP_call_frame_cfa &&
	    (expression->count == 1 ||
	     (expression->count == 2 && first[1].atom == DW_OP_plus_uconst &&
	      fits(first[1].number))))
		return (struct recovery){.method = is_value ? IS_CFA_PLUS : SAVED_AT_CFA,
					 .offset = expression->count == 2 ? (int32_t)first[1].number
									  : 0};
	return (struct recovery){.method = is_value ? IS_COMPUTED : SAVED_AT_COMPUTED};
}

static void add_operations(const struct compiler *compiler, struct recovery *recovery,
			   const struct expression *expression)
{
	struct rule_draft *draft = compiler->draft;
	union rule_part *parts = draft->rule.parts + draft->part_count;
	bool usable;

	if (recovery->method != IS_COMPUTED && recovery->method != SAVED_AT_COMPUTED)
		return;
	usable = expression->count <= RULE_MAX_PARTS - draft->part_count;
	for (size_t i = 0; usable && i < expression->count; i++)
		usable = translate(compiler, &expression->operations[i], &parts[i].operation);
	if (!usable) {
		recovery->method = IS_LOST;
		return;
	}
	recovery->source = (uint16_t)expression->count;
	recovery->offset = (int32_t)draft->part_count;
	draft->part_count += expression->count;
}

static bool compile_registers(const struct compiler *compiler, Dwarf_Frame *frame)
{
	struct unwind_rule *rule = &compiler->draft->rule;
	struct expression expressions[UNWIND_PC];
	Dwarf_Op simple[3];
	int last_column = compiler->arch->link_register == NO_REGISTER ? compiler->return_column
								       : UNWIND_PC - 1;

	for (int column = 0; column <= last_column; column++) {
		struct expression *expression = &expressions[rule->recovery_count];
		struct recovery recovery;

		if (dwarf_frame_register(frame, column, simple, &expression->operations,
					 &expression->count) != 0)
			return false;
		/* libdw calls some preserved registers undefined, so believe only this one. */
		if (!expression->count && expression->operations &&
		    column == compiler->return_column) {
			rule_begin(compiler->draft, RULE_ROOT, 0);
			return true;
		}
		if (!expression->count)
			continue;
		recovery = classify(compiler, expression, false);
		recovery.target = register_number(column, compiler->return_column, compiler->arch);
		if (recovery.target == compiler->arch->stack_pointer &&
		    recovery.method == IS_CFA_PLUS && !recovery.offset)
			continue;
		/* An offset too large for us, in memory that the next call reuses. */
		if (recovery.method >= SAVED_AT_COMPUTED && expression->operations == simple)
			recovery.method = IS_LOST;
		if (recovery.method != SAVED_AT_CFA)
			rule->flags |= RULE_INDIRECT;
		rule_add_recovery(compiler->draft, recovery);
	}
	for (size_t i = 0; i < rule->recovery_count; i++)
		add_operations(compiler, &rule->parts[i].recovery, &expressions[i]);
	return true;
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

static bool compile(const struct unwind_arch *arch, Dwarf_Frame *frame, struct rule_draft *draft)
{
	bool signal = false;
	struct compiler compiler = {arch, dwarf_frame_info(frame, NULL, NULL, &signal), draft};
	struct unwind_rule *rule = &draft->rule;
	struct expression cfa;

	if (compiler.return_column < 0 || compiler.return_column >= UNWIND_PC)
		return false;
	rule_begin(draft, RULE_DESCRIBED, signal ? RULE_SIGNAL : 0);
	if (!compile_registers(&compiler, frame))
		return false;
	if (rule->kind == RULE_ROOT)
		return true;
	if (dwarf_frame_cfa(frame, &cfa.operations, &cfa.count) != 0 || !cfa.count)
		return false;
	rule->return_register =
		register_number(compiler.return_column, compiler.return_column, arch);
	rule->cfa = classify(&compiler, &cfa, true);
	add_operations(&compiler, &rule->cfa, &cfa);
	find_frame_record(arch, rule);
	return rule->cfa.method == IS_REGISTER_PLUS || rule->cfa.method == IS_COMPUTED;
}

bool rule_from_cfi(const struct unwind_arch *arch, Dwarf_CFI *cfi, uint64_t address,
		   struct rule_draft *draft)
{
	Dwarf_Frame *frame;
	bool compiled;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;
	compiled = compile(arch, frame, draft);
	free(frame);
	return compiled;
}
