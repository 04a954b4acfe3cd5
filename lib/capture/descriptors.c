#include "lib/capture/descriptors.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/capture/channel.h"
#include "lib/event/closer.h"
#include "lib/event/open.h"

/* Each scan finds only threads that were started by those which the one before had missed. */
#define MAX_RESCANS 8
#define MAX_READ_WORDS 2048 /* the kernel's limit for a group */

static int open_fd(struct live_event *live, struct open_place place, struct perch_error **error)
{
	struct perf_event_attr *attr = &live->attr.perf;
	struct perch_error *cause = NULL;
	struct spec spec = *live->spec;
	int fd;

	if (live->options.filter)
		spec.public.filter = live->options.filter;
	if (!live->capture->started)
		attr->enable_on_exec = live->awaits_exec;
	else if (live->followed)
		attr->enable_on_exec = 0;
	fd = event_open(&spec, &live->attr, place, &cause);
	if (fd < 0 && attr->remove_on_exec && !attr->sigtrap && cause->errnum == EINVAL) {
		perch_error_free(cause);
		attr->remove_on_exec = 0; /* before Linux 5.13 */
		return event_open(&spec, &live->attr, place, error);
	}
	if (fd < 0)
		fail_forward(error, cause);
	return fd;
}

static bool open_descriptor(struct live_event *live, struct open_place place,
			    struct perch_error **error)
{
	struct descriptor descriptor = {.tid = place.tid, .cpu = place.cpu};

	if (!array_reserve(&live->descriptors, live->descriptors.count + 1))
		return fail_memory(error);
	descriptor.fd = open_fd(live, place, error);
	if (descriptor.fd < 0)
		return false;
	ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id);
	live->descriptors.items[live->descriptors.count++] = descriptor;
	return !live->channel || channel_connect(live->capture, live->channel, &descriptor, error);
}

/*
 * A thread may go at any time. One that came during the attach may have inherited the last
 * breakpoint already. Neither is a failure, unless nothing at all gets opened.
 */
static bool open_place(struct live_event *live, pid_t tid, int cpu, int group_fd,
		       struct perch_error **error)
{
	bool in_cgroup = live->placement != PLACED_EVERYWHERE;
	struct open_place place = {tid, cpu, in_cgroup ? live->capture->target.cgroup_fd : -1,
				   group_fd};
	struct perch_error *cause = NULL;

	if (cpu >= 0 && live->spec->cpus && !cpu_list_has(live->spec->cpus, cpu))
		return true;
	if (open_descriptor(live, place, &cause))
		return true;
	if (cause->errnum != ESRCH && !(cause->errnum == ENOSPC && live->may_repeat))
		return fail_forward(error, cause);
	perch_error_free(cause);
	return true;
}

static bool open_on_cpus(struct live_event *live, pid_t tid, const struct target *target,
			 struct perch_error **error)
{
	array_for_each(cpu, &target->cpus)
		if (!open_place(live, tid, *cpu, -1, error))
			return false;
	return true;
}

static bool open_thread(struct live_event *live, pid_t tid, struct perch_error **error)
{
	if (tid == live->capture->drainer_tid)
		return true;
	if (live->placement == PLACED_PER_THREAD)
		return open_place(live, tid, -1, -1, error);
	return open_on_cpus(live, tid, &live->capture->target, error);
}

static bool open_everywhere(struct live_event *live, struct perch_error **error)
{
	struct target all;
	bool opened;

	if (!target_resolve(&all, PERCH_OPTIONS(target, .all_tasks = true), error))
		return false;
	opened = open_on_cpus(live, -1, &all, error);
	target_free(&all);
	return opened;
}

static bool open_beside_leader(struct live_event *live, struct perch_error **error)
{
	while (live->places_done < live->leader->descriptors.count) {
		struct descriptor leader = live->leader->descriptors.items[live->places_done++];

		if (!open_place(live, leader.tid, leader.cpu, leader.fd, error))
			return false;
	}
	return true;
}

static bool open_new_threads(struct live_event *live, struct perch_error **error)
{
	const struct target *target = &live->capture->target;

	while (live->places_done < target->threads.count)
		if (!open_thread(live, target->threads.items[live->places_done++].tid, error))
			return false;
	return true;
}

/*
 * A thread that appears meanwhile has inherited all of its parent's descriptors, some or none.
 * There is no telling which, so it gets its own, and the consumer drops what comes twice.
 */
static bool attach(struct live_event *live, struct perch_error **error)
{
	struct target *target = &live->capture->target;

	if (target->awaits_exec && !live->capture->started)
		return open_new_threads(live, error);
	for (int scan = 0; scan < MAX_RESCANS; scan++) {
		if (!target_rescan(target, error))
			return false;
		if (live->places_done == target->threads.count)
			break;
		live->may_repeat = scan > 0 && live->attr.perf.inherit;
		if (!open_new_threads(live, error))
			return false;
	}
	return true;
}

static bool open_all(struct live_event *live, struct perch_error **error)
{
	struct perch_capture *capture = live->capture;

	if (live->leader) {
		live->may_repeat = live->leader->may_repeat;
		return open_beside_leader(live, error);
	}
	if (live->placement == PLACED_EVERYWHERE)
		return open_everywhere(live, error);
	if (!target_has_tasks(&capture->target))
		return open_on_cpus(live, -1, &capture->target, error);
	if (!live->followed)
		return attach(live, error);
	map_for_each(entry, &capture->followed_tids)
		if (!open_thread(live, (pid_t)entry->key, error))
			return false;
	return true;
}

static bool has_target_cpu(const struct live_event *live)
{
	array_for_each(cpu, &live->capture->target.cpus)
		if (!live->spec->cpus || cpu_list_has(live->spec->cpus, *cpu))
			return true;
	return false;
}

bool descriptors_open(struct live_event *live, struct perch_error **error)
{
	if (!open_all(live, error))
		return false;
	/* Of the events for each core type, some may have none of the target's CPUs. */
	if (live->descriptors.count || !has_target_cpu(live))
		return true;
	return fail_with(error, PERCH_ERROR_NOT_FOUND, ESRCH, NULL,
			 "cannot open %s: the target has exited; check that it still runs",
			 live->spec->public.name);
}

bool descriptors_follow(struct live_event *live, pid_t tid, struct perch_error **error)
{
	size_t first = live->descriptors.count;

	if (!(live->leader ? open_beside_leader(live, error) : open_thread(live, tid, error)))
		return false;
	if (!descriptors_route(live, first))
		return fail_memory(error);
	for (size_t i = first; live->enabled && i < live->descriptors.count; i++)
		ioctl(live->descriptors.items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
	return true;
}

bool descriptors_route(struct live_event *live, size_t first)
{
	struct perch_capture *capture = live->capture;
	bool routed = true;

	pthread_mutex_lock(&capture->queue.lock);
	for (size_t i = first; routed && i < live->descriptors.count; i++)
		routed = map_put(&capture->events_by_id, live->descriptors.items[i].id, live);
	pthread_mutex_unlock(&capture->queue.lock);
	return routed;
}

int descriptors_control(const struct live_event *live, unsigned long request, const void *argument)
{
	int errnum = 0;

	array_for_each(descriptor, &live->descriptors)
		if (ioctl(descriptor->fd, request, argument) < 0 && errno != ENODEV)
			errnum = errno;
	return errnum;
}

bool descriptor_read(const struct live_event *live, const struct descriptor *descriptor,
		     struct reading *reading)
{
	uint64_t format = live->attr.perf.read_format, words[MAX_READ_WORDS];
	int times = __builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	ssize_t size = read(descriptor->fd, words, sizeof(words));
	struct cursor cursor = cursor_over(words, (size_t)MAX(size, 0));
	bool is_group = format & PERF_FORMAT_GROUP;
	uint64_t id;

	if (is_group)
		cursor_array(&cursor, 1 + times, sizeof(uint64_t));
	do {
		reading->count = cursor_u64(&cursor);
		cursor_array(&cursor, is_group ? 0 : times, sizeof(uint64_t));
		id = cursor_u64(&cursor);
		reading->lost = format & PERF_FORMAT_LOST ? cursor_u64(&cursor) : 0;
	} while (id != descriptor->id && !cursor.failed);
	return size >= 0;
}

uint64_t descriptor_read_last(const struct live_event *live, const struct descriptor *descriptor)
{
	struct perch_capture *capture = live->capture;
	struct reading reading;

	if (!descriptor_read(live, descriptor, &reading))
		return 0;
	if (reading.lost) {
		pthread_mutex_lock(&capture->queue.lock);
		capture->losses.items[descriptor->cpu + 1].counted += reading.lost;
		pthread_mutex_unlock(&capture->queue.lock);
	}
	return reading.count;
}

static bool closes_slowly(const struct spec *spec)
{
	return spec->kind != SPEC_HARDWARE && spec->kind != SPEC_SOFTWARE &&
	       spec->kind != SPEC_BREAKPOINT;
}

void descriptors_close(struct live_event *live, descriptor_test *chosen, struct closing *closing)
{
	size_t kept = 0;

	array_for_each(descriptor, &live->descriptors) {
		if (chosen && !chosen(live, descriptor)) {
			live->descriptors.items[kept++] = *descriptor;
			continue;
		}
		/* A descriptor lives on in a process that was forked meanwhile. */
		ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
		live->closed_count += descriptor_read_last(live, descriptor);
		if (!closes_slowly(live->spec) || !array_push(closing, descriptor->fd))
			close(descriptor->fd);
	}
	live->descriptors.count = kept;
}

void closing_finish(struct closing *closing)
{
	if (closing->count)
		close_in_background(closing->items, closing->count);
	array_free(closing);
}
