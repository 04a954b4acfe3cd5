#include "tool/output/json.h"

#include <math.h>

#include "tool/base/text.h"

/* Returns the size of the character, which is not plain ASCII text. */
static size_t print_special(struct out *out, const char *text)
{
	uint32_t character;
	size_t size = text_decode(text, &character);

	if (!size)
		out_printf(out, "\\\\x%02x", (uint8_t)*text);
	else if (character == '"' || character == '\\')
		out_bytes(out, (char[]){'\\', *text}, 2);
	else if (!text_printable(text) || (character == '<' && (text[1] == '/' || text[1] == '!')))
		out_printf(out, "\\u%04x", character);
	else
		out_bytes(out, text, size);
	return MAX(size, 1);
}

static void print_quoted(struct out *out, const char *text)
{
	out_char(out, '"');
	while (*text) {
		const char *end = text;

		while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\' && *end != '<')
			end++;
		out_bytes(out, text, (size_t)(end - text));
		text = *end ? end + print_special(out, end) : end;
	}
	out_char(out, '"');
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		out_char(json->out, ',');
	if (key) {
		print_quoted(json->out, key);
		out_char(json->out, ':');
	}
}

static void end_value(struct json *json)
{
	json->needs_comma = json->depth > 0;
	if (!json->depth)
		out_char(json->out, '\n');
}

static void open_nested(struct json *json, const char *key, char bracket)
{
	begin_value(json, key);
	out_char(json->out, bracket);
	json->depth++;
	json->needs_comma = false;
}

static void close_nested(struct json *json, char bracket)
{
	out_char(json->out, bracket);
	json->depth--;
	end_value(json);
}

static void print_word(struct json *json, const char *key, const char *word)
{
	begin_value(json, key);
	out_string(json->out, word);
	end_value(json);
}

void json_object(struct json *json, const char *key)
{
	open_nested(json, key, '{');
}

void json_end_object(struct json *json)
{
	close_nested(json, '}');
}

void json_array(struct json *json, const char *key)
{
	open_nested(json, key, '[');
}

void json_end_array(struct json *json)
{
	close_nested(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (!text) {
		json_null(json, key);
		return;
	}
	begin_value(json, key);
	print_quoted(json->out, text);
	end_value(json);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	out_decimal(json->out, value, 0);
	end_value(json);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		out_char(json->out, '-');
	out_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
	end_value(json);
}

void json_optional(struct json *json, const char *key, bool known, uint64_t value)
{
	if (known)
		json_unsigned(json, key, value);
	else
		json_null(json, key);
}

void json_real(struct json *json, const char *key, double value)
{
	if (!isfinite(value)) {
		json_null(json, key);
		return;
	}
	begin_value(json, key);
	out_printf(json->out, "%.15g", value);
	end_value(json);
}

void json_bool(struct json *json, const char *key, bool value)
{
	print_word(json, key, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
	print_word(json, key, "null");
}

void json_address(struct json *json, const char *key, uint64_t address)
{
	begin_value(json, key);
	out_string(json->out, "\"0x");
	out_hex(json->out, address, 0);
	out_char(json->out, '"');
	end_value(json);
}
