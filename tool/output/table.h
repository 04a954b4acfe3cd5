/* Printing a table. */
#ifndef TOOL_OUTPUT_TABLE_H
#define TOOL_OUTPUT_TABLE_H

#include "tool/model/table.h"
#include "tool/output/json.h"

void print_table_text(struct out *out, const struct table *table);
void print_table_csv(struct out *out, const struct table *table);

/* An array with an object for each row. */
void print_table_json(struct json *json, const char *key, const struct table *table);

/* One CSV field, quoted as needed, that no spreadsheet takes for a formula. */
void print_csv_text(struct out *out, const char *text, char separator);

#endif
