/*
 * libtraceevent trusts a print format: it divides, indexes and recurses as it is told, and a
 * syntax error can crash it. So it gets only those that fit this cautious grammar.
 */
#include <ctype.h>

#include "common/macros.h"
#include "lib/record/tracepoint.h"

#define MAX_DEPTH 256
#define MAX_WIDTH_DIGITS 3
#define WORD_CHARACTERS "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct parser {
	const struct tracepoint *tracepoint;
	const char *next;
	int depth;
	int alternatives; /* how many ':' it is behind; there, an index crashes the library */
	bool constant;	  /* in a table, where fields may not appear */
};

static bool expression(struct parser *parser);

static char peek(struct parser *parser)
{
	parser->next += strspn(parser->next, " \t");
	return *parser->next;
}

static size_t word_length(struct parser *parser)
{
	peek(parser);
	return strspn(parser->next, WORD_CHARACTERS);
}

static bool take(struct parser *parser, const char *token)
{
	size_t length = strlen(token);

	if (peek(parser) != *token || strncmp(parser->next, token, length) != 0 ||
	    word_length(parser) > length)
		return false;
	parser->next += length;
	return true;
}

static bool number(struct parser *parser, uint64_t *value)
{
	size_t length = word_length(parser);

	if (!isdigit((uint8_t)*parser->next))
		return false;
	*value = strtoull(parser->next, NULL, 0);
	parser->next += length;
	return true;
}

static bool name(struct parser *parser)
{
	size_t length = word_length(parser);

	if (!length || isdigit((uint8_t)*parser->next) ||
	    take(&(struct parser){.next = parser->next}, "REC"))
		return false;
	parser->next += length;
	return true;
}

static bool string(struct parser *parser)
{
	if (!take(parser, "\""))
		return false;
	do {
		for (; *parser->next != '"'; parser->next++) {
			parser->next += *parser->next == '\\';
			if (!*parser->next)
				return false;
		}
		parser->next++;
	} while (take(parser, "\""));
	return true;
}

static const struct perch_field *field_name(struct parser *parser)
{
	size_t length = word_length(parser);

	parser->next += length;
	return parser->constant
		       ? NULL
		       : tracepoint_field(parser->tracepoint, parser->next - length, length);
}

static const struct perch_field *dynamic_argument(struct parser *parser)
{
	const struct perch_field *field = take(parser, "(") ? field_name(parser) : NULL;

	return field && field_is_dynamic(field) && take(parser, ")") ? field : NULL;
}

/* What follows "REC". */
static bool member(struct parser *parser)
{
	const struct perch_field *field = take(parser, "->") ? field_name(parser) : NULL;
	uint64_t index;

	if (!field || !take(parser, "["))
		return field;
	return !parser->alternatives && number(parser, &index) && index < field->count &&
	       take(parser, "]");
}

/* (array, length), where the length cannot pass the end. */
static bool hex_arguments(struct parser *parser)
{
	const struct perch_field *field;
	uint64_t length;

	if (!take(parser, "("))
		return false;
	if (take(parser, "__get_dynamic_array")) {
		field = dynamic_argument(parser);
		return field && field->storage == FIELD_DATA_LOC && take(parser, ",") &&
		       take(parser, "__get_dynamic_array_len") &&
		       dynamic_argument(parser) == field && take(parser, ")");
	}
	field = take(parser, "REC") && take(parser, "->") ? field_name(parser) : NULL;
	return field && take(parser, ",") && number(parser, &length) && length <= field->size &&
	       take(parser, ")");
}

static bool table_entry(struct parser *parser)
{
	bool sound;

	parser->constant = true;
	sound = take(parser, "{") && expression(parser) && take(parser, ",") &&
		(string(parser) || expression(parser)) && take(parser, "}");
	parser->constant = false;
	return sound;
}

/* (value, [separator,] {number, name}, ...) */
static bool table_arguments(struct parser *parser, bool separated)
{
	if (parser->constant || !take(parser, "(") || !expression(parser) ||
	    (separated && !(take(parser, ",") && string(parser))) || !take(parser, ","))
		return false;
	do {
		if (!table_entry(parser))
			return false;
	} while (take(parser, ","));
	return take(parser, ")");
}

/* Takes "TYPE)" if an operand follows it. */
static bool cast(struct parser *parser)
{
	struct parser ahead = *parser;

	if (!name(&ahead))
		return false;
	while (name(&ahead))
		continue;
	while (take(&ahead, "*"))
		continue;
	if (!take(&ahead, ")") || (peek(&ahead) != '(' && !word_length(&ahead)))
		return false;
	*parser = ahead;
	return true;
}

static bool operand(struct parser *parser)
{
	uint64_t value;

	if (++parser->depth > MAX_DEPTH)
		return false;
	if (take(parser, "("))
		return cast(parser) ? operand(parser) : expression(parser) && take(parser, ")");
	if (take(parser, "-") || take(parser, "~") || take(parser, "!"))
		return (peek(parser) == '(' || word_length(parser)) && operand(parser);
	if (take(parser, "REC"))
		return member(parser);
	if (take(parser, "__print_flags"))
		return table_arguments(parser, true);
	if (take(parser, "__print_symbolic"))
		return table_arguments(parser, false);
	if (take(parser, "__print_hex") || take(parser, "__print_hex_str"))
		return hex_arguments(parser);
	if (take(parser, "__get_str") || take(parser, "__get_rel_str") ||
	    take(parser, "__get_dynamic_array_len"))
		return dynamic_argument(parser);
	if (peek(parser) == '"')
		return !parser->constant && string(parser);
	return number(parser, &value) || (name(parser) && peek(parser) != '(');
}

/* Nothing may follow it, lest the library's idea of precedence make it zero. */
static bool divisor(struct parser *parser)
{
	uint64_t value;

	return number(parser, &value) && value > 0 && value <= INT32_MAX &&
	       strchr(",)", peek(parser));
}

static bool binary_operator(struct parser *parser)
{
	static const char *const operators[] = {
		"<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
		"+",  "-",  "*",  "&",	"|",  "^",  "<",  ">",
	};

	for (size_t i = 0; i < COUNT_OF(operators); i++)
		if (take(parser, operators[i]))
			return true;
	return false;
}

static bool alternative(struct parser *parser)
{
	bool sound;

	parser->alternatives++;
	sound = expression(parser);
	parser->alternatives--;
	return sound;
}

static bool expression(struct parser *parser)
{
	int depth = parser->depth;
	bool sound = operand(parser);

	while (sound && binary_operator(parser))
		sound = operand(parser);
	if (sound && (take(parser, "/") || take(parser, "%")))
		sound = divisor(parser);
	else if (sound && take(parser, "?"))
		sound = expression(parser) && take(parser, ":") && alternative(parser);
	parser->depth = depth;
	return sound;
}

static bool width(const char **next)
{
	size_t digits = strspn(*next, "0123456789");

	*next += digits;
	return digits <= MAX_WIDTH_DIGITS;
}

/* Takes what follows a '%'. Adds the arguments that it needs. */
static bool conversion(const char **next, size_t *arguments)
{
	size_t modifiers;

	if (**next == '%') {
		++*next;
		return true;
	}
	*next += MIN(strspn(*next, "#-0"), 2);
	if (!width(next))
		return false;
	if (strncmp(*next, ".*s", strlen(".*s")) == 0) {
		*next += strlen(".*");
		++*arguments;
	} else if (**next == '.') {
		++*next;
		if (!width(next))
			return false;
	}
	++*arguments;
	modifiers = MIN(strspn(*next, "lhzL"), 2);
	*next += modifiers;
	/* The kernel's %ph dumps as many bytes as it likes. */
	return **next && strncmp(*next, "ph", 2) != 0 &&
	       strchr(modifiers ? "diuxXo" : "diuxXocsp", **next);
}

bool print_format_is_safe(const struct tracepoint *tracepoint, const char *text)
{
	struct parser parser = {.tracepoint = tracepoint, .next = text};
	size_t wanted = 0, given = 0;

	for (const char *next = text; *next; next++)
		if (*next != '\t' && (*next < ' ' || *next > '~'))
			return false;
	if (!string(&parser))
		return false;
	for (const char *next = text; (next = memchr(next, '%', (size_t)(parser.next - next)));) {
		next++;
		if (!conversion(&next, &wanted))
			return false;
	}
	for (; take(&parser, ","); given++)
		if (!expression(&parser))
			return false;
	return !peek(&parser) && given == wanted;
}
