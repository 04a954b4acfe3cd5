#include "tool/output/web/pack.h"

#include <zlib.h>

#include "tool/base/fatal.h"

static void print_base64(struct out *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t i = 0; i < size; i += 3) {
		size_t count = MIN(size - i, 3);
		char text[] = {'=', '=', '=', '='};
		uint32_t bits = 0;

		for (size_t j = 0; j < count; j++)
			bits |= (uint32_t)bytes[i + j] << (16 - 8 * j);
		for (size_t j = 0; j <= count; j++)
			text[j] = digits[bits >> (18 - 6 * j) & 0x3f];
		out_bytes(out, text, sizeof(text));
	}
}

void print_packed(struct out *out, const struct buffer *data)
{
	uLongf size = compressBound(data->size);
	uint8_t *bytes = allocate(uint8_t, size);

	must(!data->failed);
	must(compress2(bytes, &size, data->bytes, data->size, Z_BEST_SPEED) == Z_OK);
	print_base64(out, bytes, size);
	free(bytes);
}
