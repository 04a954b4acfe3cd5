#include "common/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"

#define FIRST_BLOCK_SIZE 1024
#define MAX_BLOCK_SIZE (1024 * 1024)

struct arena_block {
	struct arena_block *previous;
	size_t size;
	char bytes[];
};

static bool add_block(struct arena *arena, size_t wanted)
{
	size_t size =
		arena->blocks ? MIN(arena->blocks->size * 2, MAX_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
	struct arena_block *block;

	size = MAX(size, wanted);
	block = calloc(1, sizeof(*block) + size);
	if (!block)
		return false;
	block->previous = arena->blocks;
	block->size = size;
	*arena = (struct arena){block, block->bytes, size};
	return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *bytes;

	if (size > SIZE_MAX / 2)
		return NULL;
	size = ALIGN_UP(MAX(size, 1), 8);
	if (size > arena->left && !add_block(arena, size))
		return NULL;
	bytes = arena->next;
	arena->next += size;
	arena->left -= size;
	return bytes;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t max_length)
{
	size_t length = strnlen(text, max_length);
	char *copy = arena_alloc(arena, length + 1);

	return copy ? memcpy(copy, text, length) : NULL;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);
	text = length < 0 ? NULL : arena_alloc(arena, (size_t)length + 1);
	if (text) {
		va_start(arguments, format);
		vsnprintf(text, (size_t)length + 1, format, arguments);
		va_end(arguments);
	}
	return text;
}

void arena_free(struct arena *arena)
{
	for (struct arena_block *block = arena->blocks, *previous; block; block = previous) {
		previous = block->previous;
		free(block);
	}
	*arena = (struct arena){0};
}
