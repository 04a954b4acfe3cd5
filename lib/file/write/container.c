/*
 * perf finds a file's features in a table just past its data, and without them rejects
 * tracepoints and compression. So every commit writes a new table, further on, and only then
 * moves the header's end of data; the old table becomes a record that readers ignore. Turning
 * it into one overwrites its first entry, which is why an unfinished file has the otherwise
 * unused feature 0. A kill between any two writes leaves a valid file.
 *
 *	header | ids | attrs | bodies | records | old table | records | ... | table | final bodies
 */
#include "lib/file/write/container.h"

#include <limits.h>

#include "lib/base/error.h"
#include "lib/file/extension.h"
#include "lib/record/encode.h"

#define COMPRESSED_INPUT_BYTES (CONTAINER_EXPANDED_BYTES / 2)
#define RECORD_BODY_MAX_SIZE (RECORD_MAX_SIZE - sizeof(struct perf_event_header))

size_t user_record_begin(struct buffer *buffer, uint32_t type)
{
	struct perf_event_header header = {.type = type};
	size_t start = buffer->size;

	buffer_add(buffer, &header, sizeof(header));
	return start;
}

static void set_record_size(struct buffer *buffer, size_t start)
{
	uint16_t size = (uint16_t)(buffer->size - start);

	if (!buffer->failed)
		memcpy(buffer->bytes + start + offsetof(struct perf_event_header, size), &size,
		       sizeof(size));
}

void user_record_end(struct buffer *buffer, size_t start)
{
	static const uint8_t zeros[8];

	buffer_add(buffer, zeros, (start - buffer->size) % sizeof(zeros));
	set_record_size(buffer, start);
}

bool container_compress(struct container *container, int level)
{
	container->compressor = ZSTD_createCCtx();
	if (container->compressor)
		ZSTD_CCtx_setParameter(container->compressor, ZSTD_c_compressionLevel, level);
	return container->compressor;
}

static void add_pipe_event(struct buffer *out, const struct stored_event *event, size_t attr_size)
{
	size_t start = user_record_begin(out, RECORD_ATTR);

	buffer_add(out, &event->attr, attr_size);
	buffer_add(out, event->ids,
		   MIN(event->id_count * sizeof(uint64_t), RECORD_BODY_MAX_SIZE - attr_size));
	user_record_end(out, start);

	start = user_record_begin(out, RECORD_EVENT_UPDATE);
	buffer_add_u64(out, EVENT_UPDATE_NAME);
	buffer_add_u64(out, event->ids[0]);
	buffer_printf(out, "%.*s%c", PATH_MAX, event->source->name, '\0');
	user_record_end(out, start);
}

static void add_file_events(struct container *container, const struct stored_events *events)
{
	struct file_header *header = &container->header;
	struct file_section ids = {sizeof(*header)};
	struct buffer *out = &container->pending;

	header->magic = FILE_MAGIC;
	header->size = sizeof(*header);
	header->attr_size = events->attr_size + sizeof(ids);
	buffer_add(out, header, sizeof(*header));
	array_for_each(event, &events->list)
		buffer_add(out, event->ids, event->id_count * sizeof(uint64_t));
	header->attrs = (struct file_section){out->size, events->list.count * header->attr_size};
	array_for_each(event, &events->list) {
		ids.offset += ids.size;
		ids.size = event->id_count * sizeof(uint64_t);
		buffer_add(out, &event->attr, events->attr_size);
		buffer_add(out, &ids, sizeof(ids));
	}
}

static void add_pipe_feature(struct buffer *out, const struct stored_feature *feature)
{
	const struct buffer *body = &feature->body;
	size_t start;

	if (feature->bit == FEATURE_TRACING_DATA) {
		start = user_record_begin(out, RECORD_TRACING_DATA);
		buffer_add_u32(out, (uint32_t)ALIGN_UP(body->size, 8));
		user_record_end(out, start);
		buffer_add(out, body->bytes, body->size); /* outside the record */
		buffer_pad(out, 8);
	} else if (body->size + sizeof(uint64_t) <= RECORD_BODY_MAX_SIZE) {
		start = user_record_begin(out, RECORD_FEATURE);
		buffer_add_u64(out, feature->bit);
		buffer_add(out, body->bytes, body->size);
		user_record_end(out, start);
	}
}

/* Appends the bodies to `out`, which starts at `offset` in the file, and lists them. */
static void place_features(struct container *container, const feature_list *features,
			   struct buffer *out, uint64_t offset)
{
	array_for_each(feature, features) {
		struct file_section section = {offset + out->size, feature->body.size};

		container->header.features[feature->bit / 64] |= UINT64_C(1) << feature->bit % 64;
		buffer_add(&container->table, &section, sizeof(section));
		buffer_add(out, feature->body.bytes, feature->body.size);
		buffer_pad(out, 8);
	}
}

void container_begin(struct container *container, const struct stored_events *events,
		     const feature_list *features)
{
	struct buffer *out = &container->pending;

	if (container->destination.is_stream) {
		struct pipe_header header = {FILE_MAGIC, sizeof(header)};

		buffer_add(out, &header, sizeof(header));
		array_for_each(event, &events->list)
			add_pipe_event(out, event, events->attr_size);
		array_for_each(feature, features)
			add_pipe_feature(out, feature);
		return;
	}
	add_file_events(container, events);
	container->header.features[0] = UINT64_C(1) << UNFINISHED_FEATURE_BIT;
	buffer_add(&container->table, &(struct file_section){0}, sizeof(struct file_section));
	place_features(container, features, out, 0);
	container->header.data.offset = out->size;
}

/* The stream is one endless frame, flushed here. These records have no padding. */
static void compress(struct container *container, const uint8_t *bytes, size_t size)
{
	struct buffer *out = &container->pending;
	ZSTD_inBuffer input = {bytes, size};
	size_t left;

	do {
		size_t start = user_record_begin(out, RECORD_COMPRESSED);
		ZSTD_outBuffer room = {buffer_claim(out, RECORD_BODY_MAX_SIZE),
				       RECORD_BODY_MAX_SIZE};

		if (!room.dst)
			return;
		left = ZSTD_compressStream2(container->compressor, &room, &input, ZSTD_e_flush);
		out->failed |= ZSTD_isError(left);
		out->size -= room.size - room.pos;
		set_record_size(out, start);
	} while (left && !out->failed);
}

void container_add_records(struct container *container, const struct buffer *records,
			   bool compressible)
{
	container->pending.failed |= records->failed;
	if (!compressible || !container->compressor) {
		buffer_add(&container->pending, records->bytes, records->size);
		return;
	}
	for (size_t done = 0; done < records->size; done += COMPRESSED_INPUT_BYTES)
		compress(container, records->bytes + done,
			 MIN(records->size - done, COMPRESSED_INPUT_BYTES));
}

static bool write_pending(struct container *container, struct perch_error **error)
{
	struct buffer *pending = &container->pending;

	if (pending->failed || container->table.failed)
		return fail_memory(error);
	if (container->size == 0 && !destination_create(&container->destination, error))
		return false;
	if (!destination_write(&container->destination, container->size, pending->bytes,
			       pending->size, error))
		return false;
	container->size += pending->size;
	pending->size = 0;
	return true;
}

/* The first commit is one write, so the header in it must be right already. */
static bool commit_first(struct container *container, struct perch_error **error)
{
	if (!container->pending.failed)
		memcpy(container->pending.bytes, &container->header, sizeof(container->header));
	return write_pending(container, error);
}

/* What is pending is records, then `trailing` bytes that start with the new table. */
static bool commit_file(struct container *container, size_t trailing, struct perch_error **error)
{
	struct destination *file = &container->destination;
	struct file_header *header = &container->header;
	uint64_t old_table = header->data.offset + header->data.size;
	struct perf_event_header filler = {
		.type = EXTENSION_RECORD_TYPE,
		.size = (uint16_t)(container->size - old_table),
	};

	header->data.size =
		container->size + container->pending.size - trailing - header->data.offset;
	if (container->size == 0)
		return commit_first(container, error);
	return write_pending(container, error) &&
	       destination_write(file, old_table, &filler, sizeof(filler), error) &&
	       destination_write(file, 0, header, sizeof(*header), error);
}

bool container_commit(struct container *container, struct perch_error **error)
{
	if (container->destination.is_stream)
		return write_pending(container, error);
	buffer_add(&container->pending, container->table.bytes, container->table.size);
	return commit_file(container, container->table.size, error);
}

bool container_finish(struct container *container, const feature_list *features,
		      struct perch_error **error)
{
	struct buffer *pending = &container->pending, bodies = {0};
	size_t records_size = pending->size;

	container->table.size = 0;
	memset(container->header.features, 0, sizeof(container->header.features));
	place_features(container, features, &bodies,
		       container->size + records_size +
			       features->count * sizeof(struct file_section));
	buffer_add(pending, container->table.bytes, container->table.size);
	buffer_add(pending, bodies.bytes, bodies.size);
	pending->failed |= bodies.failed;
	buffer_free(&bodies);
	return commit_file(container, pending->size - records_size, error);
}

bool container_close(struct container *container, struct perch_error **error)
{
	ZSTD_freeCCtx(container->compressor);
	buffer_free(&container->pending);
	buffer_free(&container->table);
	return destination_close(&container->destination, error);
}
