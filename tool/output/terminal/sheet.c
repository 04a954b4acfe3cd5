#include "tool/output/terminal/sheet.h"

#include <stdarg.h>
#include <stdio.h>

#include "tool/base/fatal.h"
#include "tool/base/text.h"
#include "tool/output/terminal/screen.h"

#define SHARE_WIDTH 7
#define NARROWEST_PARAGRAPH 20

static int body_height(void)
{
	return MAX(screen_rows() - 2, 1);
}

static const char *keep_formatted(struct sheet *sheet, const char *format, va_list arguments)
{
	const char *kept;
	char *text;
	int length = vasprintf(&text, format, arguments);

	must(length >= 0);
	kept = must(arena_copy(&sheet->text, text, length + 1));
	free(text);
	return kept;
}

void sheet_set_title(struct sheet *sheet, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	sheet->title = keep_formatted(sheet, format, arguments);
	va_end(arguments);
}

struct sheet_line *sheet_add(struct sheet *sheet, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	must(array_push(&sheet->lines,
			(struct sheet_line){keep_formatted(sheet, format, arguments), style}));
	va_end(arguments);
	return &sheet->lines.items[sheet->lines.count - 1];
}

void sheet_add_paragraph(struct sheet *sheet, enum style style, const char *text)
{
	size_t width = MAX(screen_columns() - 2 - (sheet->has_shares ? SHARE_WIDTH : 0),
			   NARROWEST_PARAGRAPH);

	while (*text) {
		size_t length = strnlen(text, width);
		const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;

		length = space ? (size_t)(space - text) : length;
		sheet_add(sheet, style, "%.*s", (int)length, text);
		text += length + (space != NULL);
	}
}

static void centre_on(struct sheet *sheet, size_t line)
{
	sheet->scroll = (struct scroll){line, line - MIN(line, (size_t)body_height() / 2)};
}

void sheet_go_to_hottest(struct sheet *sheet)
{
	size_t hottest = 0;

	for (size_t i = 0; i < sheet->lines.count; i++)
		if (sheet->lines.items[i].share > sheet->lines.items[hottest].share)
			hottest = i;
	centre_on(sheet, hottest);
}

static void go_to_next_share(struct sheet *sheet)
{
	for (size_t step = 1; step <= sheet->lines.count; step++) {
		size_t line = (sheet->scroll.cursor + step) % sheet->lines.count;

		if (sheet->lines.items[line].share > 0) {
			centre_on(sheet, line);
			return;
		}
	}
}

void sheet_key(struct sheet *sheet, int key)
{
	if (key == '\t')
		go_to_next_share(sheet);
	else if (key == 'H')
		sheet_go_to_hottest(sheet);
	else
		scroll_by_key(&sheet->scroll, key, sheet->lines.count, body_height());
}

void sheet_draw(struct sheet *sheet)
{
	struct scroll *scroll = &sheet->scroll;

	scroll_settle(scroll, sheet->lines.count, body_height());
	screen_row(0, true);
	screen_text(STYLE_BOLD, " ");
	screen_text(STYLE_BOLD, sheet->title);
	for (size_t i = scroll->top; i < MIN(sheet->lines.count, scroll->top + body_height());
	     i++) {
		const struct sheet_line *line = &sheet->lines.items[i];

		screen_row((int)(i - scroll->top) + 1, i == scroll->cursor);
		if (sheet->has_shares)
			screen_field(share_style(line->share), -SHARE_WIDTH,
				     line->share > 0 ? percent_text(line->share).text : "");
		screen_text(line->style, sheet->has_shares ? "  " : " ");
		screen_text(line->style, line->text);
	}
	screen_row(body_height() + 1, false);
	screen_text(STYLE_DIM, sheet->hint ?: " q back");
}

void sheet_free(struct sheet *sheet)
{
	array_free(&sheet->lines);
	arena_free(&sheet->text);
	*sheet = (struct sheet){0};
}
