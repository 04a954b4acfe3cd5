/* The events of a recording, and names for those that it does not name. */
#include <linux/hw_breakpoint.h>
#include <stdio.h>

#include "lib/file/read/reader.h"

#define MAX_NAME_LENGTH 1024
#define MAX_RENAMINGS (4 * MAX_EVENTS)
#define MAX_NAME_SEARCHES (1 << 20)
#define KNOWN_READ_FORMATS ((PERF_FORMAT_LOST << 1) - 1)

struct made_name {
	char text[96];
};

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

static bool name_cache_event(uint32_t config, struct made_name *name)
{
	static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
					     "iTLB",	  "branch",    "node"};
	static const char *const outcomes[][2] = {
		{"loads", "load-misses"},
		{"stores", "store-misses"},
		{"prefetches", "prefetch-misses"},
	};
	uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, missed = config >> 16;

	if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(outcomes) || missed > 1)
		return false;
	snprintf(name->text, sizeof(name->text), "%s-%s", caches[cache],
		 outcomes[operation][missed]);
	return true;
}

static struct made_name base_name(const struct perf_event_attr *attr)
{
	uint32_t config =
		(uint32_t)attr->config; /* the upper half names a hybrid processor's PMU */
	struct made_name name;
	size_t size = sizeof(name.text);

	if (attr->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware_names))
		snprintf(name.text, size, "%s", hardware_names[config]);
	else if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software_names))
		snprintf(name.text, size, "%s", software_names[config]);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		snprintf(name.text, size, "tracepoint-%llu", attr->config);
	else if (attr->type == PERF_TYPE_RAW)
		snprintf(name.text, size, "r%llx", attr->config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		snprintf(name.text, size, "mem:0x%llx:%s%s%s", attr->bp_addr,
			 attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			 attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			 attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	else if (attr->type != PERF_TYPE_HW_CACHE || !name_cache_event(config, &name))
		snprintf(name.text, size, "pmu-%u/config=0x%llx/", attr->type, attr->config);
	return name;
}

static struct made_name make_name(const struct perf_event_attr *attr)
{
	struct made_name name = base_name(attr);
	bool restricted = attr->exclude_user || attr->exclude_kernel;
	size_t length = strlen(name.text);

	if (restricted || attr->precise_ip)
		snprintf(name.text + length, sizeof(name.text) - length, ":%s%s%s%.*s",
			 restricted && !attr->exclude_kernel ? "k" : "",
			 restricted && !attr->exclude_user ? "u" : "",
			 attr->exclude_user && attr->exclude_kernel ? "h" : "",
			 (int)attr->precise_ip, "ppp");
	return name;
}

bool event_is_unnamed(const struct perch_event *event)
{
	return strcmp(event->name, make_name(&event->attr.perf).text) == 0;
}

struct perch_event *file_add_event(struct perch_file *file, struct cursor stored_attr)
{
	size_t size = MIN(cursor_left(&stored_attr), sizeof(union attr));
	union attr attr = {.words = {0}};

	if (file->events->events.count >= MAX_EVENTS) {
		file_refuse(file, PERCH_ERROR_LIMIT,
			    "it has more than the limit of %d events; record fewer", MAX_EVENTS);
		return NULL;
	}
	memcpy(&attr, stored_attr.next, size);
	if (stored_attr.swap)
		swap_attr(&attr);
	/* Writers pad an old attr to the size of their own. */
	attr.perf.size = attr.perf.size >= PERF_ATTR_SIZE_VER0 ? MIN(attr.perf.size, size) : size;
	memset((char *)&attr + attr.perf.size, 0, sizeof(attr) - attr.perf.size);
	if (attr.perf.sample_type & PERF_SAMPLE_READ &&
	    attr.perf.read_format & ~KNOWN_READ_FORMATS) {
		file_refuse(file, PERCH_ERROR_UNSUPPORTED,
			    "its samples hold counters in an unknown layout; it is damaged, or "
			    "needs a newer perch");
		return NULL;
	}
	return session_draft_event(file->session, &attr, make_name(&attr.perf).text,
				   &file->failure);
}

bool file_add_id(struct perch_file *file, struct perch_event *event, uint64_t id)
{
	if (++file->id_count > MAX_EVENT_IDS)
		return file_refuse(
			file, PERCH_ERROR_LIMIT,
			"it has more than the limit of %d event ids; record fewer events "
			"or threads",
			MAX_EVENT_IDS);
	return event_table_add_id(file->events, event, id) || file_out_of_memory(file);
}

bool file_add_ids(struct perch_file *file, struct perch_event *event, struct cursor ids)
{
	while (cursor_left(&ids) >= sizeof(uint64_t))
		if (!file_add_id(file, event, cursor_u64(&ids)))
			return false;
	return true;
}

void file_name_event(struct perch_file *file, struct perch_event *event, const char *name,
		     size_t max_length)
{
	char *copy;

	if (!max_length || !*name || file->former_names.count >= MAX_RENAMINGS)
		return;
	copy = strndup(name, MIN(max_length, MAX_NAME_LENGTH));
	if (!copy || !array_push(&file->former_names, event->name)) {
		free(copy);
		file_out_of_memory(file);
		return;
	}
	event->name = copy;
}

void file_load_event_type(struct perch_file *file, struct cursor entry)
{
	uint64_t config = cursor_u64(&entry);

	file->name_searches += file->events->events.count;
	if (file->name_searches > MAX_NAME_SEARCHES)
		return;
	array_for_each(event, &file->events->events) {
		const struct perf_event_attr *attr = &(*event)->attr.perf;

		if (attr->type == PERF_TYPE_TRACEPOINT && attr->config == config &&
		    event_is_unnamed(*event))
			file_name_event(file, *event, (const char *)entry.next,
					cursor_left(&entry));
	}
}
