#include "common/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/array.h"

void *buffer_claim(struct buffer *buffer, size_t size)
{
	size_t end = buffer->size + size;

	/* One spare byte, so that there is always room for a terminator. */
	if (buffer->failed || size > SIZE_MAX / 2 ||
	    (end >= buffer->capacity &&
	     !array_grow(&buffer->bytes, &buffer->capacity, end + 1, 1))) {
		buffer->failed = true;
		return NULL;
	}
	buffer->size = end;
	return buffer->bytes + end - size;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	void *room = buffer_claim(buffer, size);

	if (room && size)
		memcpy(room, bytes, size);
}

void buffer_add_u8(struct buffer *buffer, uint8_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_u16(struct buffer *buffer, uint16_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_add_uleb(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_add_u8(buffer, (uint8_t)(value | 0x80));
	buffer_add_u8(buffer, (uint8_t)value);
}

void buffer_add_string(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text) + 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *room;
	int length;

	va_start(arguments, format);
	length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);
	room = buffer_claim(buffer, (size_t)length);
	if (room) {
		va_start(arguments, format);
		vsnprintf(room, (size_t)length + 1, format, arguments);
		va_end(arguments);
	}
}

void buffer_pad(struct buffer *buffer, size_t alignment)
{
	size_t size = (alignment - buffer->size % alignment) % alignment;
	void *room = buffer_claim(buffer, size);

	if (room)
		memset(room, 0, size);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){0};
}
