#include "tool/analysis/source_text.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/buffer.h"
#include "tool/base/fatal.h"

#define MAX_SOURCE_SIZE (64 << 20)
#define TAB_WIDTH 8

static void add_line(struct source_text *text, const char *raw, struct buffer *line)
{
	line->size = 0;
	for (; *raw && *raw != '\n' && *raw != '\r'; raw++) {
		if (*raw == '\t')
			buffer_printf(line, "%*s", (int)(TAB_WIDTH - line->size % TAB_WIDTH), "");
		else
			buffer_add_u8(line, (uint8_t)*raw);
	}
	buffer_add_u8(line, 0);
	must(!line->failed);
	must(array_push(&text->lines, must(arena_copy(&text->arena, line->bytes, line->size))));
}

/* The path comes from a recording, and may name a FIFO, a device or an endless file in /proc. */
static bool read_path(struct source_text *text, const char *path)
{
	struct buffer line = {0};
	struct stat status;
	size_t capacity = 0;
	char *raw = NULL;
	FILE *file;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
	    status.st_size > MAX_SOURCE_SIZE || !(file = fopen(path, "re")))
		return false;
	text->modified = status.st_mtime;
	while (getline(&raw, &capacity, file) > 0)
		add_line(text, raw, &line);
	fclose(file);
	free(raw);
	buffer_free(&line);
	return true;
}

bool source_text_read(struct source_text *text, const char *path, const char *directory)
{
	*text = (struct source_text){0};
	for (const char *tail = path; directory && *tail; tail = strchrnul(tail + 1, '/'))
		if (read_path(text, must(arena_printf(&text->arena, "%s/%s", directory, tail))))
			return true;
	return read_path(text, path);
}

const char *source_text_line(const struct source_text *text, size_t number)
{
	return number - 1 < text->lines.count ? text->lines.items[number - 1] : NULL;
}

void source_text_free(struct source_text *text)
{
	array_free(&text->lines);
	arena_free(&text->arena);
}
