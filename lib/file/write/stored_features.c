#include "lib/file/write/stored_features.h"

#include <unistd.h>

#include "common/clock.h"
#include "lib/file/extension.h"
#include "lib/file/write/container.h"
#include "lib/session/source.h"
#include "lib/symbol/module.h"

#define TRACING_DATA_VERSION "0.6"
#define HOST_PID (-1)

/* Each of these leaves the body empty where its feature does not apply. */
typedef void feature_maker(struct buffer *body, const struct feature_facts *facts);

/* perf refuses an empty one. */
#define PAGE_HEADER_FORMAT                                          \
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"  \
	"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n" \
	"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"  \
	"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n"

static void add_padded(struct buffer *body, const char *text, size_t size)
{
	char *room = buffer_claim(body, size);

	if (room)
		stpncpy(room, text, size);
}

static void add_string(struct buffer *body, const char *text)
{
	if (text) {
		size_t size = ALIGN_UP(strlen(text) + 1, FEATURE_STRING_ALIGNMENT);

		buffer_add_u32(body, (uint32_t)size);
		add_padded(body, text, size);
	}
}

static const struct perch_origin *origin(const struct feature_facts *facts)
{
	return perch_session_origin(facts->session);
}

/* The format of a tracepoint, unless an earlier event is the same tracepoint. */
static const char *new_format(const struct stored_events *events, const struct stored_event *event,
			      const char **system)
{
	for (const struct stored_event *other = events->list.items; other < event; other++)
		if (other->attr.perf.type == event->attr.perf.type &&
		    other->attr.perf.config == event->attr.perf.config)
			return NULL;
	return event_format_text(event->source, system);
}

static uint32_t add_formats(struct buffer *formats, const struct stored_events *events,
			    bool of_ftrace)
{
	uint32_t count = 0;

	array_for_each(event, &events->list) {
		const char *system, *format = new_format(events, event, &system);

		if (!format || (strcmp(system, "ftrace") == 0) != of_ftrace)
			continue;
		if (!of_ftrace) {
			buffer_add_string(formats, system);
			buffer_add_u32(formats, 1); /* a system may be listed many times */
		}
		buffer_add_u64(formats, strlen(format));
		buffer_add(formats, format, strlen(format));
		count++;
	}
	return count;
}

static uint32_t add_counted_formats(struct buffer *body, const struct stored_events *events,
				    bool of_ftrace)
{
	struct buffer formats = {0};
	uint32_t count = add_formats(&formats, events, of_ftrace);

	buffer_add_u32(body, count);
	buffer_add(body, formats.bytes, formats.size);
	body->failed |= formats.failed;
	buffer_free(&formats);
	return count;
}

static void make_tracing_data(struct buffer *body, const struct feature_facts *facts)
{
	uint32_t count;

	buffer_add(body, TRACING_DATA_MAGIC, strlen(TRACING_DATA_MAGIC));
	buffer_add_string(body, TRACING_DATA_VERSION);
	buffer_add_u8(body, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	buffer_add_u8(body, sizeof(long));
	buffer_add_u32(body, (uint32_t)sysconf(_SC_PAGESIZE));
	/* These two describe ftrace's own ring buffer, which samples never pass through. */
	buffer_add_string(body, "header_page");
	buffer_add_u64(body, strlen(PAGE_HEADER_FORMAT));
	buffer_add(body, PAGE_HEADER_FORMAT, strlen(PAGE_HEADER_FORMAT));
	buffer_add_string(body, "header_event");
	buffer_add_u64(body, 0);
	count = add_counted_formats(body, facts->events, true);
	count += add_counted_formats(body, facts->events, false);
	buffer_add_u32(body, 0); /* kallsyms */
	buffer_add_u32(body, 0); /* printk formats */
	buffer_add_u64(body, 0); /* saved command lines */
	if (!count)
		body->size = 0;
}

static void add_build_id(const struct perch_module *module, void *context)
{
	bool in_kernel = module->kind == PERCH_MODULE_KERNEL;
	bool is_kernel = in_kernel && strcmp(module->name, KERNEL_NAME) == 0;
	const char *path = is_kernel ? KERNEL_NAME : module->path;
	size_t digits = strlen(module->build_id), path_size = ALIGN_UP(strlen(path) + 1, 8);
	struct buffer *body = context;
	struct build_id_entry entry = {
		.header.misc = MISC_BUILD_ID_SIZE |
			       (in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
		.header.size = (uint16_t)(sizeof(entry) + path_size),
		.pid = HOST_PID,
		.size = (uint8_t)(digits / 2),
	};

	/* Given a build id for the vDSO, perf would look for it only in its own cache. */
	if (!digits || digits / 2 > BUILD_ID_MAX_SIZE || (!is_kernel && path[0] != '/'))
		return;
	for (size_t i = 0; i < entry.size; i++) {
		char pair[] = {module->build_id[2 * i], module->build_id[2 * i + 1], '\0'};

		entry.id[i] = (uint8_t)strtoul(pair, NULL, 16);
	}
	buffer_add(body, &entry, sizeof(entry));
	add_padded(body, path, path_size);
}

static void make_build_ids(struct buffer *body, const struct feature_facts *facts)
{
	module_set_for_each(session_modules(facts->session), add_build_id, body);
}

static void make_hostname(struct buffer *body, const struct feature_facts *facts)
{
	add_string(body, origin(facts)->hostname);
}

static void make_release(struct buffer *body, const struct feature_facts *facts)
{
	add_string(body, origin(facts)->kernel_release);
}

static void make_version(struct buffer *body, const struct feature_facts *facts)
{
	add_string(body, "perch " PERCH_VERSION);
}

static void make_architecture(struct buffer *body, const struct feature_facts *facts)
{
	add_string(body, origin(facts)->architecture);
}

static void make_cpu_counts(struct buffer *body, const struct feature_facts *facts)
{
	uint32_t online = origin(facts)->cpu_count;

	buffer_add_u32(body, MAX(online, (uint32_t)sysconf(_SC_NPROCESSORS_CONF)));
	buffer_add_u32(body, online);
}

static void make_cpu_model(struct buffer *body, const struct feature_facts *facts)
{
	add_string(body, origin(facts)->cpu_model);
}

static void make_memory(struct buffer *body, const struct feature_facts *facts)
{
	buffer_add_u64(body, origin(facts)->memory_bytes / 1024);
}

static void make_command_line(struct buffer *body, const struct feature_facts *facts)
{
	if (origin(facts)->command_line) {
		buffer_add_u32(body, 1);
		add_string(body, origin(facts)->command_line);
	}
}

static void make_event_names(struct buffer *body, const struct feature_facts *facts)
{
	const struct stored_events *events = facts->events;

	buffer_add_u32(body, (uint32_t)events->list.count);
	buffer_add_u32(body, (uint32_t)events->attr_size);
	array_for_each(event, &events->list) {
		buffer_add(body, &event->attr, events->attr_size);
		buffer_add_u32(body, (uint32_t)event->id_count);
		add_string(body, event->source->name);
		buffer_add(body, event->ids, event->id_count * sizeof(*event->ids));
	}
}

/* Counts only the members that follow their leader directly: the format can say no more. */
static uint32_t group_size(const struct stored_events *events, size_t leader)
{
	size_t end = leader + 1;

	while (end < events->list.count &&
	       events->list.items[end].source->leader == events->list.items[leader].source)
		end++;
	return (uint32_t)(end - leader);
}

static void make_groups(struct buffer *body, const struct feature_facts *facts)
{
	uint32_t count = 0;

	for (size_t i = 0; i < facts->events->list.count; i++)
		count += group_size(facts->events, i) > 1;
	if (!count)
		return;
	buffer_add_u32(body, count);
	for (size_t i = 0; i < facts->events->list.count; i++) {
		if (group_size(facts->events, i) > 1) {
			add_string(body, "{anon_group}");
			buffer_add_u32(body, (uint32_t)i);
			buffer_add_u32(body, group_size(facts->events, i));
		}
	}
}

static void make_sample_times(struct buffer *body, const struct feature_facts *facts)
{
	if (facts->last_sample_ns) {
		buffer_add_u64(body, facts->first_sample_ns);
		buffer_add_u64(body, facts->last_sample_ns);
	}
}

static void make_compression(struct buffer *body, const struct feature_facts *facts)
{
	uint32_t version = 0, unknown_ratio = 0;
	uint32_t fields[] = {version, COMPRESSION_ZSTD, (uint32_t)facts->compression_level,
			     unknown_ratio, CONTAINER_EXPANDED_BYTES};

	if (facts->compression_level)
		buffer_add(body, fields, sizeof(fields));
}

/* One moment on the wall clock and on the clock of the records. */
static void make_clock(struct buffer *body, const struct feature_facts *facts)
{
	const struct perf_event_attr *attr = &facts->events->list.items[0].attr.perf;
	uint64_t now_ns = monotonic_ns();

	if (!attr->use_clockid || !origin(facts)->realtime_offset_ns)
		return;
	buffer_add_u32(body, CLOCK_DATA_VERSION);
	buffer_add_u32(body, (uint32_t)attr->clockid);
	buffer_add_u64(body, now_ns + origin(facts)->realtime_offset_ns);
	buffer_add_u64(body, now_ns);
}

static void make_extension(struct buffer *body, const struct feature_facts *facts)
{
	if (facts->extension) {
		buffer_add(body, facts->extension->bytes, facts->extension->size);
		body->failed |= facts->extension->failed;
	}
}

static const struct {
	unsigned bit;
	feature_maker *make;
} makers[] = {
	{FEATURE_TRACING_DATA, make_tracing_data}, {FEATURE_BUILD_ID, make_build_ids},
	{FEATURE_HOSTNAME, make_hostname},	   {FEATURE_OSRELEASE, make_release},
	{FEATURE_VERSION, make_version},	   {FEATURE_ARCH, make_architecture},
	{FEATURE_NRCPUS, make_cpu_counts},	   {FEATURE_CPUDESC, make_cpu_model},
	{FEATURE_TOTAL_MEM, make_memory},	   {FEATURE_CMDLINE, make_command_line},
	{FEATURE_EVENT_DESC, make_event_names},	   {FEATURE_GROUP_DESC, make_groups},
	{FEATURE_SAMPLE_TIME, make_sample_times},  {FEATURE_COMPRESSED, make_compression},
	{FEATURE_CLOCK_DATA, make_clock},	   {EXTENSION_FEATURE_BIT, make_extension},
};

bool stored_features_make(feature_list *features, const struct feature_facts *facts)
{
	if (!array_reserve(features, COUNT_OF(makers)))
		return false;
	for (size_t i = 0; i < COUNT_OF(makers); i++) {
		struct stored_feature feature = {.bit = makers[i].bit};
		bool failed;

		makers[i].make(&feature.body, facts);
		failed = feature.body.failed;
		if (feature.body.size)
			features->items[features->count++] = feature;
		else
			buffer_free(&feature.body);
		if (failed)
			return false;
	}
	return true;
}

void stored_features_free(feature_list *features)
{
	array_for_each(feature, features)
		buffer_free(&feature->body);
	array_free(features);
}
