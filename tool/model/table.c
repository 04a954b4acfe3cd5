#include "tool/model/table.h"

#include "tool/base/fatal.h"

void table_column(struct table *table, const char *key, const char *title, enum column_type type)
{
	must(array_push(&table->columns, (struct column){key, title, type}));
}

void table_text(struct table *table, const char *text)
{
	const char *copy = text ? must(arena_strdup(&table->strings, text)) : NULL;

	must(array_push(&table->cells, (struct cell){.known = copy, .text = copy}));
}

void table_integer(struct table *table, uint64_t value)
{
	table_optional(table, true, value);
}

void table_optional(struct table *table, bool known, uint64_t value)
{
	must(array_push(&table->cells, (struct cell){.known = known, .integer = value}));
}

void table_real(struct table *table, double value)
{
	must(array_push(&table->cells,
			(struct cell){.known = __builtin_isfinite(value), .real = value}));
}

size_t table_row_count(const struct table *table)
{
	return table->columns.count ? table->cells.count / table->columns.count : 0;
}

void table_free(struct table *table)
{
	array_free(&table->columns);
	array_free(&table->cells);
	arena_free(&table->strings);
}
