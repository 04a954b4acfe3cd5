/* The feature sections: what a recording says about its machine, events and binaries. */
#include <ctype.h>
#include <inttypes.h>

#include "lib/file/extension.h"
#include "lib/file/read/reader.h"
#include "lib/symbol/module.h"

#define MAX_TEXT_LENGTH 65536
#define MAX_LOADS 16 /* of one feature */

/* Returns false if the body is damaged. */
typedef bool feature_loader(struct perch_file *file, struct cursor *body);

struct text {
	const char *bytes;
	int length;
};

static struct text read_text(struct cursor *body)
{
	uint32_t size = cursor_u32(body);
	const char *bytes = cursor_bytes(body, size);

	if (body->failed || !size)
		return (struct text){"", 0};
	return (struct text){bytes, (int)strnlen(bytes, MIN(size, MAX_TEXT_LENGTH))};
}

static void keep_text(struct perch_file *file, const char **field, struct text text)
{
	if (text.length && !*field)
		*field = session_string(file->session, text.bytes, (size_t)text.length);
}

static void keep_buffer(struct perch_file *file, const char **field, struct buffer *buffer)
{
	if (!buffer->failed)
		keep_text(file, field,
			  (struct text){(const char *)buffer->bytes, (int)buffer->size});
	buffer_free(buffer);
}

static bool load_text(struct perch_file *file, const char **field, struct cursor *body)
{
	keep_text(file, field, read_text(body));
	return !body->failed;
}

static bool load_hostname(struct perch_file *file, struct cursor *body)
{
	return load_text(file, &session_origin(file->session)->hostname, body);
}

static bool load_release(struct perch_file *file, struct cursor *body)
{
	return load_text(file, &session_origin(file->session)->kernel_release, body);
}

static bool load_architecture(struct perch_file *file, struct cursor *body)
{
	return load_text(file, &session_origin(file->session)->architecture, body);
}

static bool load_cpu_model(struct perch_file *file, struct cursor *body)
{
	return load_text(file, &session_origin(file->session)->cpu_model, body);
}

static bool load_version(struct perch_file *file, struct cursor *body)
{
	struct text version = read_text(body);
	struct buffer recorder = {0};

	if (version.length)
		buffer_printf(&recorder, "%s%.*s", isdigit((uint8_t)*version.bytes) ? "perf " : "",
			      version.length, version.bytes);
	keep_buffer(file, &session_origin(file->session)->recorder, &recorder);
	return !body->failed;
}

static bool load_cpu_count(struct perch_file *file, struct cursor *body)
{
	cursor_u32(body); /* those present; those online follow */
	session_origin(file->session)->cpu_count = cursor_u32(body);
	return !body->failed;
}

static bool load_memory(struct perch_file *file, struct cursor *body)
{
	session_origin(file->session)->memory_bytes = cursor_u64(body) * 1024;
	return !body->failed;
}

static bool load_command_line(struct perch_file *file, struct cursor *body)
{
	struct buffer line = {0};

	for (uint32_t left = cursor_u32(body);
	     left > 0 && !body->failed && line.size < MAX_TEXT_LENGTH; left--) {
		struct text word = read_text(body);

		buffer_printf(&line, "%s%.*s", line.size ? " " : "", word.length, word.bytes);
	}
	keep_buffer(file, &session_origin(file->session)->command_line, &line);
	return !body->failed;
}

static bool load_clock(struct perch_file *file, struct cursor *body)
{
	uint32_t version = cursor_u32(body);
	uint64_t realtime, record_clock;

	cursor_u32(body); /* the clock's id */
	realtime = cursor_u64(body);
	record_clock = cursor_u64(body);
	if (version == CLOCK_DATA_VERSION && !body->failed)
		session_origin(file->session)->realtime_offset_ns = realtime - record_clock;
	return !body->failed;
}

void file_load_build_id(struct perch_file *file, uint16_t misc, struct cursor body)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const uint8_t *id;
	const char *path;
	uint8_t size;

	cursor_u32(&body); /* the machine's pid */
	id = cursor_bytes(&body, BUILD_ID_MAX_SIZE);
	size = cursor_u8(&body);
	cursor_bytes(&body, 3);
	path = cursor_string(&body);
	if (!(misc & MISC_BUILD_ID_SIZE) || size > BUILD_ID_MAX_SIZE)
		size = BUILD_ID_MAX_SIZE;
	if (!body.failed && size && mode != PERF_RECORD_MISC_GUEST_KERNEL &&
	    mode != PERF_RECORD_MISC_GUEST_USER)
		module_set_expect_build_id(session_modules(file->session), path, id, size);
}

static bool load_build_ids(struct perch_file *file, struct cursor *body)
{
	while (cursor_left(body)) {
		uint16_t misc, size;

		cursor_u32(body);
		misc = cursor_u16(body);
		size = cursor_u16(body);
		file_load_build_id(file, misc,
				   cursor_slice(body, size - sizeof(struct perf_event_header)));
	}
	return !body->failed;
}

static struct perch_event *event_at(const struct perch_file *file, uint64_t index)
{
	return index < file->events->events.count ? file->events->events.items[index] : NULL;
}

static bool keep_for_later(struct buffer *buffer, const struct cursor *body)
{
	buffer->size = 0;
	buffer_add(buffer, body->next, cursor_left(body));
	return true;
}

static bool load_event_names(struct perch_file *file, struct cursor *body)
{
	uint32_t count, attr_size;

	if (!file->events->events.count)
		return keep_for_later(&file->early_names, body);
	count = cursor_u32(body);
	attr_size = cursor_u32(body);
	for (uint32_t i = 0; i < MIN(count, MAX_EVENTS) && !body->failed; i++) {
		struct perch_event *event;
		struct cursor ids;
		struct text name;
		uint64_t id_count;

		cursor_bytes(body, attr_size);
		id_count = cursor_u32(body);
		name = read_text(body);
		ids = cursor_slice(body, id_count * sizeof(uint64_t));
		event = id_count ? map_get(&file->events->by_id, cursor_u64(&ids)) : NULL;
		if (!event)
			event = event_at(file, i);
		if (event)
			file_name_event(file, event, name.bytes, (size_t)name.length);
	}
	return !body->failed;
}

static bool load_groups(struct perch_file *file, struct cursor *body)
{
	uint64_t grouped = 0; /* groups are in order, and do not overlap */

	if (!file->events->events.count)
		return keep_for_later(&file->early_groups, body);
	for (uint32_t left = cursor_u32(body); left > 0 && !body->failed; left--) {
		uint64_t leader, end;

		read_text(body);
		leader = cursor_u32(body);
		end = leader + cursor_u32(body);
		for (uint64_t i = MAX(leader + 1, grouped); i < end && event_at(file, i); i++)
			event_at(file, i)->leader = event_at(file, leader);
		grouped = MAX(grouped, end);
	}
	return !body->failed;
}

/* A line for each event: "name,type,config". */
static void name_simpleperf_events(struct perch_file *file, const char *lines)
{
	for (size_t i = 0; *lines && event_at(file, i); i++) {
		file_name_event(file, event_at(file, i), lines, strcspn(lines, ",\n"));
		lines += strcspn(lines, "\n");
		lines += strspn(lines, "\n");
	}
}

static bool load_simpleperf_facts(struct perch_file *file, struct cursor *body)
{
	while (cursor_left(body) && *body->next) {
		const char *key = cursor_string(body), *value = cursor_string(body);
		struct buffer recorder = {0};

		if (strcmp(key, "event_type_info") == 0)
			name_simpleperf_events(file, value);
		if (strcmp(key, "simpleperf_version") == 0)
			buffer_printf(&recorder, "simpleperf %.*s", MAX_TEXT_LENGTH, value);
		keep_buffer(file, &session_origin(file->session)->recorder, &recorder);
	}
	return !body->failed;
}

static bool load_simpleperf_names(struct perch_file *file, struct cursor *body)
{
	return simpleperf_load_names(&file->simpleperf_names, body, false);
}

static bool load_simpleperf_protobuf(struct perch_file *file, struct cursor *body)
{
	return simpleperf_load_names(&file->simpleperf_names, body, true);
}

static bool load_extension(struct perch_file *file, struct cursor *body)
{
	return extension_load(file->session, body->next, cursor_left(body), &file->names_expansion);
}

static feature_loader *const loaders[FEATURE_BITS] = {
	[FEATURE_TRACING_DATA] = file_load_formats,
	[FEATURE_BUILD_ID] = load_build_ids,
	[FEATURE_HOSTNAME] = load_hostname,
	[FEATURE_OSRELEASE] = load_release,
	[FEATURE_VERSION] = load_version,
	[FEATURE_ARCH] = load_architecture,
	[FEATURE_NRCPUS] = load_cpu_count,
	[FEATURE_CPUDESC] = load_cpu_model,
	[FEATURE_TOTAL_MEM] = load_memory,
	[FEATURE_CMDLINE] = load_command_line,
	[FEATURE_EVENT_DESC] = load_event_names,
	[FEATURE_GROUP_DESC] = load_groups,
	[FEATURE_CLOCK_DATA] = load_clock,
	[FEATURE_SIMPLEPERF_META_INFO] = load_simpleperf_facts,
	[FEATURE_SIMPLEPERF_FILE] = load_simpleperf_names,
	[FEATURE_SIMPLEPERF_FILE2] = load_simpleperf_protobuf,
	[EXTENSION_FEATURE_BIT] = load_extension,
};

bool feature_is_wanted(uint64_t feature)
{
	return feature < FEATURE_BITS && loaders[feature];
}

void file_load_feature(struct perch_file *file, uint64_t feature, struct cursor body)
{
	/* A writer that could not learn something leaves its section empty. */
	if (!feature_is_wanted(feature) || (!body.failed && !cursor_left(&body)))
		return;
	if (file->feature_loads[feature] == MAX_LOADS)
		return;
	file->feature_loads[feature]++;
	if (body.failed || !loaders[feature](file, &body))
		session_note(file->session, PERCH_NOTE_WARNING, "damaged-feature",
			     "feature section %" PRIu64 " of %s is damaged, so some names or facts "
			     "may be missing",
			     feature, file->name);
}

static void load_early(struct perch_file *file, enum feature feature, struct buffer *buffer)
{
	if (buffer->failed)
		file_out_of_memory(file);
	else if (file->events->events.count)
		file_load_feature(file, feature, file_cursor(file, buffer->bytes, buffer->size));
	buffer_free(buffer);
}

void file_load_early_features(struct perch_file *file)
{
	load_early(file, FEATURE_EVENT_DESC, &file->early_names);
	load_early(file, FEATURE_GROUP_DESC, &file->early_groups);
}
