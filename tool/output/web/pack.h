/* The bulk of a page's data as text. page/data.js unpacks it. */
#ifndef TOOL_OUTPUT_WEB_PACK_H
#define TOOL_OUTPUT_WEB_PACK_H

#include "common/buffer.h"
#include "tool/output/out.h"

/* Compressed with zlib, in base64. */
void print_packed(struct out *out, const struct buffer *data);

#endif
