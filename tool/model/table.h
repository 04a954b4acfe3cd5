/* Rows of typed cells, which tool/output/table.h prints as text, CSV or JSON. */
#ifndef TOOL_MODEL_TABLE_H
#define TOOL_MODEL_TABLE_H

#include <stdint.h>

#include "common/arena.h"
#include "common/array.h"

enum column_type {
	COLUMN_TEXT,
	COLUMN_ID, /* a signed integer with no separators: a pid, a CPU */
	COLUMN_COUNT,
	COLUMN_DURATION, /* nanoseconds */
	COLUMN_ADDRESS,
	COLUMN_SHARE, /* a fraction, shown to people as a percentage */
};

struct column {
	const char *key;   /* in JSON and CSV; NULL to leave it out of them */
	const char *title; /* in text; NULL to leave it out */
	enum column_type type;
};

struct cell {
	bool known; /* if not: "-" in text, null in JSON, empty in CSV */
	union {
		const char *text;
		uint64_t integer;
		double real;
	};
};

/* Start with zeros. Add the columns, then the cells row by row. */
struct table {
	ARRAY(struct column) columns;
	ARRAY(struct cell) cells;
	struct arena strings;
};

void table_column(struct table *table, const char *key, const char *title, enum column_type type);

void table_text(struct table *table, const char *text); /* copied; NULL is unknown */
void table_integer(struct table *table, uint64_t value);
void table_optional(struct table *table, bool known, uint64_t value);
void table_real(struct table *table, double value); /* unknown unless finite */

size_t table_row_count(const struct table *table);
void table_free(struct table *table);

#endif
