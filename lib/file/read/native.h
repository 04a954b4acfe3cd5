/* Stored records as the decoder wants them: aligned, and in this machine's byte order. */
#ifndef LIB_FILE_NATIVE_H
#define LIB_FILE_NATIVE_H

#include <byteswap.h>

#include "common/macros.h"
#include "lib/record/event.h"
#include "lib/record/layout.h"

struct translator {
	const struct event_table *events;
	bool swap;
	uint64_t scratch[(UINT16_MAX + 1) / 8];
};

static inline struct perf_event_header stored_header(const void *bytes, bool swap)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	if (UNLIKELY(swap))
		return (struct perf_event_header){bswap_32(header.type), bswap_16(header.misc),
						  bswap_16(header.size)};
	return header;
}

const struct perf_event_header *translate_copy(struct translator *translator, const void *bytes);

/* Takes a whole kernel record. A copy, if one is needed, lasts until the next call. */
static inline const struct perf_event_header *translate(struct translator *translator,
							const void *bytes)
{
	if (UNLIKELY(translator->swap || (uintptr_t)bytes % sizeof(uint64_t)))
		return translate_copy(translator, bytes);
	return bytes;
}

/* What a whole kernel record is sorted by; 0 keeps it where it is in the file. */
static inline uint64_t sort_time(struct translator *translator, const void *bytes)
{
	const struct perf_event_header *header = translate(translator, bytes);
	const struct perch_event *event = event_table_find(translator->events, header);
	const uint64_t *time;

	/* Sorting only the samples would part them from the mappings that they need. */
	if (!event || !event->attr.perf.sample_id_all)
		return 0;
	time = record_time_word(&event->attr.perf, header);
	return time && *time != UINT64_MAX ? *time : 0;
}

static inline uint64_t exchange_halves(uint64_t word)
{
	return word << 32 | word >> 32;
}

void swap_attr(union attr *attr);

#endif
