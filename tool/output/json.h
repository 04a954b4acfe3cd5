/* Streaming JSON. It is always valid UTF-8, and safe inside an HTML script element. */
#ifndef TOOL_OUTPUT_JSON_H
#define TOOL_OUTPUT_JSON_H

#include "tool/output/out.h"

/* Start with {.out = out}. A key is NULL in an array, and at the top: a value a line. */
struct json {
	struct out *out;
	int depth;
	bool needs_comma;
};

void json_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_string(struct json *json, const char *key, const char *text); /* NULL is null */
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
void json_optional(struct json *json, const char *key, bool known, uint64_t value); /* or null */
void json_real(struct json *json, const char *key, double value); /* null unless finite */
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
void json_address(struct json *json, const char *key, uint64_t address); /* "0x..." */

#endif
