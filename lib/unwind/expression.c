/* DWARF expressions, as PLT entries, signal frames and realigned stacks have them. No jumps. */
#include <dwarf.h>

#include "lib/unwind/frame.h"

#define WORD_BITS 64

/* Each operation pushes one value at most, so this never overflows. */
struct values {
	uint64_t items[RULE_MAX_PARTS];
	size_t count;
	bool failed;
};

static void push(struct values *values, uint64_t value)
{
	values->items[values->count++] = value;
}

static uint64_t peek(struct values *values, size_t below_top)
{
	if (below_top < values->count)
		return values->items[values->count - 1 - below_top];
	values->failed = true;
	return 0;
}

static uint64_t pop(struct values *values)
{
	uint64_t value = peek(values, 0);

	values->count -= values->count > 0;
	return value;
}

static uint64_t combine(struct values *values, unsigned code)
{
	uint64_t right = pop(values), left = pop(values);

	switch (code) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_shl:
		return right < WORD_BITS ? left << right : 0;
	case DW_OP_shr:
		return right < WORD_BITS ? left >> right : 0;
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	case DW_OP_le:
		return (int64_t)left <= (int64_t)right;
	case DW_OP_gt:
		return (int64_t)left > (int64_t)right;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	default:
		values->failed = true;
		return 0;
	}
}

static void compute(struct values *values, const struct operation *operation)
{
	uint64_t operand = (uint64_t)(int64_t)operation->operand;

	switch (operation->code) {
	case DW_OP_consts:
		push(values, operand);
		break;
	case DW_OP_plus_uconst:
		push(values, pop(values) + operand);
		break;
	case DW_OP_neg:
		push(values, -pop(values));
		break;
	case DW_OP_not:
		push(values, ~pop(values));
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(values, peek(values, operation->code == DW_OP_over));
		break;
	case DW_OP_drop:
		pop(values);
		break;
	case DW_OP_nop:
		break;
	default:
		push(values, combine(values, operation->code));
	}
}

enum outcome evaluate(const struct unwind_rule *rule, const struct recovery *recovery,
		      const struct registers *registers, const struct stack_copy *stack,
		      uint64_t cfa, uint64_t *value)
{
	struct values values;

	values.count = 0;
	values.failed = false;
	for (size_t i = 0; i < recovery->source && !values.failed; i++) {
		const struct operation *operation = &rule->parts[recovery->offset + i].operation;

		if (operation->code == DW_OP_call_frame_cfa) {
			push(&values, cfa);
		} else if (operation->code == DW_OP_bregx) {
			if (!register_is_known(registers, operation->source))
				return IMPOSSIBLE;
			push(&values, registers->values[operation->source] + operation->operand);
		} else if (operation->code == DW_OP_deref) {
			*value = pop(&values);
			if (!read_word(stack, *value, value))
				return OUTSIDE_COPY;
			push(&values, *value);
		} else {
			compute(&values, operation);
		}
	}
	*value = pop(&values);
	return values.failed ? IMPOSSIBLE : FOUND;
}
