/* The tracing data of a recording, which holds the formats of its tracepoints. */
#include <stdio.h>

#include "common/arena.h"
#include "lib/file/read/reader.h"

#define MAX_STRINGS_SIZE (256 << 10)
#define MAX_FORMAT_BYTES (64 << 20)

struct format {
	const char *system, *text;
	size_t size;
	char name[256];
};

struct catalogue {
	struct map by_id; /* of formats */
	struct arena arena;
	bool out_of_memory;
};

/* A format opens with "name: NAME\nID: NUMBER\n". */
static void add_format(struct catalogue *catalogue, const char *system, struct cursor text)
{
	struct format format = {system, (const char *)text.next, cursor_left(&text)}, *copy;
	char opening[sizeof(format.name) + 64] = "", *label, *end;
	uint64_t id;

	if (text.failed || !format.size)
		return;
	memcpy(opening, format.text, MIN(format.size, sizeof(opening) - 1));
	label = strstr(opening, "\nID:");
	if (!label || sscanf(opening, "name: %255s", format.name) != 1)
		return;
	id = strtoull(label + strlen("\nID:"), &end, 10);
	if (catalogue->by_id.count > UINT16_MAX || *end != '\n')
		return;
	copy = map_get(&catalogue->by_id, id);
	if (!copy)
		copy = arena_copy(&catalogue->arena, &format, sizeof(format));
	catalogue->out_of_memory |= !copy || !map_put(&catalogue->by_id, id, copy);
}

static void add_system(struct catalogue *catalogue, const char *system, struct cursor *data)
{
	for (uint32_t left = cursor_u32(data); left > 0 && !data->failed; left--)
		add_format(catalogue, system, cursor_slice(data, cursor_u64(data)));
}

static void give_format(struct perch_file *file, struct perch_event *event,
			const struct format *format, bool big_endian, int long_size)
{
	char name[2 * sizeof(format->name)];

	if (event_is_unnamed(event)) {
		snprintf(name, sizeof(name), "%.255s:%s", format->system, format->name);
		file_name_event(file, event, name, sizeof(name));
	}
	file->format_bytes += format->size + strnlen(format->system, MAX_FORMAT_BYTES);
	if (file->format_bytes > MAX_FORMAT_BYTES)
		file_refuse(file, PERCH_ERROR_LIMIT,
			    "its tracepoint formats pass the limit of %d MiB; record fewer events",
			    MAX_FORMAT_BYTES >> 20);
	else if (!event_set_format(event, format->system, format->text, format->size, big_endian,
				   long_size))
		session_note(file->session, PERCH_NOTE_WARNING, "tracepoint-format",
			     "the format of %s is damaged, so its fields cannot be read",
			     event->name);
}

static const char *read_kernel_strings(struct perch_file *file, struct cursor data)
{
	struct cursor strings;

	cursor_bytes(&data, cursor_u32(&data)); /* kallsyms, which is no longer stored here */
	strings = cursor_slice(&data, cursor_u32(&data));
	if (!cursor_left(&strings))
		return NULL;
	return session_string(file->session, (const char *)strings.next,
			      MIN(cursor_left(&strings), MAX_STRINGS_SIZE));
}

static void skip_named_section(struct cursor *data)
{
	cursor_string(data);
	cursor_bytes(data, cursor_u64(data));
}

bool file_load_formats(struct perch_file *file, struct cursor *data)
{
	const char *magic = cursor_bytes(data, strlen(TRACING_DATA_MAGIC));
	struct catalogue catalogue = {0};
	const char *strings;
	bool big_endian;
	int long_size;

	if (data->failed || memcmp(magic, TRACING_DATA_MAGIC, strlen(TRACING_DATA_MAGIC)) != 0)
		return false;
	cursor_string(data); /* the version */
	big_endian = cursor_u8(data);
	long_size = cursor_u8(data) == sizeof(uint32_t) ? sizeof(uint32_t) : sizeof(uint64_t);
	data->swap = big_endian != (BYTE_ORDER == BIG_ENDIAN);
	cursor_u32(data);	  /* the page size */
	skip_named_section(data); /* header_page */
	skip_named_section(data); /* header_event */
	add_system(&catalogue, "ftrace", data);
	for (uint32_t left = cursor_u32(data); left > 0 && !data->failed; left--)
		add_system(&catalogue, cursor_string(data), data);
	strings = read_kernel_strings(file, *data);

	if (catalogue.out_of_memory)
		file_out_of_memory(file);
	array_for_each(entry, &file->events->events) {
		struct perch_event *event = *entry;
		const struct format *format = map_get(&catalogue.by_id, event->attr.perf.config);

		if (format && event->attr.perf.type == PERF_TYPE_TRACEPOINT && !event->tracepoint &&
		    !file->failure) {
			give_format(file, event, format, big_endian, long_size);
			event->kernel_strings = strings;
		}
	}
	map_free(&catalogue.by_id);
	arena_free(&catalogue.arena);
	return !data->failed;
}
