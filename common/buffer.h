/* Bytes built up piece by piece. A failure sticks, so check `failed` once. Zeros are empty. */
#ifndef COMMON_BUFFER_H
#define COMMON_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
	uint8_t *bytes;
	size_t size, capacity;
	bool failed;
};

/* Adds `size` bytes for the caller to fill, or returns NULL. */
void *buffer_claim(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_u8(struct buffer *buffer, uint8_t value);
void buffer_add_u16(struct buffer *buffer, uint16_t value);
void buffer_add_u32(struct buffer *buffer, uint32_t value);
void buffer_add_u64(struct buffer *buffer, uint64_t value);
void buffer_add_uleb(struct buffer *buffer, uint64_t value);

/* With its terminator. */
void buffer_add_string(struct buffer *buffer, const char *text);

/* Leaves a terminator just past `size`. */
void buffer_printf(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Adds zeros up to a multiple of `alignment`. */
void buffer_pad(struct buffer *buffer, size_t alignment);

void buffer_free(struct buffer *buffer);

#endif
