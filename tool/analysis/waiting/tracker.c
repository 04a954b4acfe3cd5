#include "tool/analysis/waiting/tracker.h"

#include <linux/perf_event.h>
#include <stdio.h>

#include "tool/base/fatal.h"

enum {
	/* Of a tracepoint's common_flags: a hard, soft or non-maskable interrupt. */
	FLAGS_INTERRUPT = 0x08 | 0x10 | 0x40,
	/* Of sched_switch's prev_state. Higher bits only mark a preemption. */
	PREV_INTERRUPTIBLE = 0x01,
	PREV_UNINTERRUPTIBLE = 0x02,
	PREV_STOPPED = 0x04 | 0x08,
	PREV_DEAD = 0x10 | 0x20,
	PREV_NOT_RUNNABLE = 0xff,
	COMM_SIZE = 16,
};

/* A little more than the calm after which a recorder goes back to taking every stack. */
#define THINNING_LASTS_NS (400 * NS_PER_MS)

/* Before Linux 4.17, a switch record does not say that the thread was preempted. */
static bool flags_preemption(const char *release)
{
	return !release || strverscmp(release, "4.17") >= 0;
}

static bool recorded_all_cpus(const char *command_line)
{
	static const char *const signs[] = {" -a ", " --all-cpus ", " -ag ", " -C "};
	const char *end = command_line ? strstr(command_line, " -- ") : NULL;

	for (size_t i = 0; command_line && i < COUNT_OF(signs); i++) {
		const char *sign = strstr(command_line, signs[i]);

		if (sign && (!end || sign < end))
			return true;
	}
	return false;
}

static void weigh_evidence(struct tracker *tracker)
{
	const struct perch_origin *origin = perch_session_origin(tracker->session);
	struct evidence *evidence = &tracker->tasks.evidence;
	const struct roles *roles = &tracker->roles;

	roles_update(&tracker->roles);
	tracker->events_weighed = roles->events.count;
	tracker->flags_preemption = flags_preemption(origin->kernel_release);
	evidence->whole_cpus |= !roles->switch_records && recorded_all_cpus(origin->command_line);
	evidence->arrivals = roles->switch_records || evidence->whole_cpus;
	evidence->departures =
		roles->present[ROLE_SWITCH] || (roles->switch_records && tracker->flags_preemption);
	evidence->wakeups = roles->present[ROLE_WAKE] || roles->present[ROLE_WOKEN];
}

/* Only events of a whole CPU ever see it leave its idle loop. */
static void see_whole_cpus(struct tracker *tracker)
{
	tracker->tasks.evidence.whole_cpus = tracker->tasks.evidence.arrivals = true;
}

static void start(struct tracker *tracker, const struct perch_record *record)
{
	uint64_t time_ns = perch_session_totals(tracker->session)->first_time_ns;
	struct tasks *tasks = &tracker->tasks;

	/* Some recorders stamp what they found at the start with a time long before it. */
	if (!record->time_ns || record->kind == PERCH_RECORD_MMAP ||
	    record->kind == PERCH_RECORD_OTHER ||
	    (record->kind == PERCH_RECORD_COMM && !record->comm->exec))
		return;
	tasks->start_ns = record->time_ns;
	tasks->from_ns = time_ns + MIN(tracker->range.start_ns, UINT64_MAX - time_ns);
	if (tracker->range.end_ns)
		tasks->to_ns = time_ns + MIN(tracker->range.end_ns, UINT64_MAX - time_ns);
	weigh_evidence(tracker);
}

static struct task *adopt(struct tracker *tracker, const struct perch_record *record,
			  struct task *task)
{
	*(struct task **)perch_thread_data(record->thread, tracker->slot) = task;
	task->recorded = true;
	task->thread = import_thread(tracker->importer, record->thread);
	return task;
}

/* NULL for the idle task, and for one that is not named. */
static inline struct task *task_of(struct tracker *tracker, const struct perch_record *record)
{
	struct task *task;

	if (record->tid <= 0 || !record->thread)
		return NULL;
	task = *(struct task **)perch_thread_data(record->thread, tracker->slot);
	if (LIKELY(task))
		return task;
	task = map_get(&tracker->tasks.by_tid, (uint32_t)record->tid);
	if (!task)
		task = tasks_add(&tracker->tasks, record->tid,
				 tracker->tasks.start_ns ? record->time_ns : 0);
	return adopt(tracker, record, task);
}

static void name_from_field(struct tracker *tracker, struct task *task, pid_t pid,
			    const struct perch_record *record, enum role_field field)
{
	const struct perch_field *comm = tracker->role->fields[field];
	char name[COMM_SIZE + 1] = "[unknown]";
	size_t length;
	const char *text = comm ? perch_field_text(comm, record->sample, &length) : NULL;

	if (text)
		snprintf(name, sizeof(name), "%.*s", (int)MIN(length, (size_t)COMM_SIZE), text);
	task->thread = profile_thread(tracker->profile, pid, task->tid, name);
}

/* The task that a tracepoint's fields name, which the session need not know. */
static inline struct task *task_named(struct tracker *tracker, const struct perch_record *record,
				      enum role_field pid_field, enum role_field comm_field)
{
	struct task *task;
	uint64_t tid;

	if (!role_integer(tracker->role, pid_field, record->sample, &tid) || (pid_t)tid <= 0)
		return NULL;
	task = map_get(&tracker->tasks.by_tid, (uint32_t)tid);
	if (UNLIKELY(!task)) {
		task = tasks_add(&tracker->tasks, (pid_t)tid, record->time_ns);
		name_from_field(tracker, task, (pid_t)tid == record->tid ? record->pid : -1, record,
				comm_field);
	}
	return task;
}

static void mark_switch(struct tracker *tracker, const struct perch_record *record)
{
	struct cpu *cpu = tasks_cpu(&tracker->tasks, record->cpu);

	if (cpu)
		cpu->last_switch_ns = record->time_ns;
}

static struct task *add_switch(struct tracker *tracker, const struct perch_record *record)
{
	struct task *task = task_of(tracker, record);
	struct tasks *tasks = &tracker->tasks;
	enum departure departure = DEPARTURE_UNKNOWN;

	if (UNLIKELY(!tracker->roles.switch_records)) {
		tracker->roles.switch_records = true;
		weigh_evidence(tracker);
	}
	if (record->context_switch->other_tid >= 0)
		see_whole_cpus(tracker);
	/* A thread that leaves for the last time may have lost its id already. */
	if (record->tid < 0 && record->context_switch->out && tasks_cpu(tasks, record->cpu))
		task = tasks_cpu(tasks, record->cpu)->current;
	if (task && record->context_switch->out) {
		if (record->context_switch->preempted)
			departure = DEPARTURE_PREEMPTED;
		else if (task->state == STATE_RUNNING && task->stint.departure != DEPARTURE_UNKNOWN)
			departure = task->stint.departure;
		else if (tracker->flags_preemption)
			departure = DEPARTURE_BLOCKED;
		task_leave(tasks, task, record->time_ns, record->cpu, departure, 1);
	} else if (task) {
		task_arrive(tasks, task, record->time_ns, record->cpu);
	}
	mark_switch(tracker, record);
	return task;
}

static uint32_t sample_stack(struct tracker *tracker)
{
	return tracker->wants_stacks
		       ? import_stack(tracker->importer, perch_session_stack(tracker->session))
		       : NO_ID;
}

/* Takes the stack and the system call of a sample that shows where its thread waits. */
static inline void read_wait(struct tracker *tracker, const struct perch_record *record)
{
	const struct perch_sample *sample = record->sample;

	if (!(sample->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
		return;
	tracker->stack = sample_stack(tracker);
	if (tracker->stack != NO_ID)
		syscall_read(&tracker->syscalls, tracker->stack,
			     perch_session_stack(tracker->session), sample, &tracker->call);
}

static void prepare_to_leave(struct tracker *tracker, struct task *task,
			     const struct perch_record *record)
{
	if (!task_seen_running(&tracker->tasks, task, record->time_ns, record->cpu))
		return;
	read_wait(tracker, record);
	if (tracker->stack != NO_ID) {
		task->stack = tracker->stack;
		task->stack_is_wait = true;
		task->stack_is_sampled = record->sample->period > 1;
		task->stint.syscall = tracker->call.name;
	}
	if (record->sample->period > 1)
		tracker->thinned_until_ns = record->time_ns + THINNING_LASTS_NS;
}

static enum departure departure_of(const struct tracker *tracker, const struct perch_sample *sample)
{
	uint64_t state;

	if (!role_integer(tracker->role, FIELD_PREV_STATE, sample, &state))
		return DEPARTURE_UNKNOWN;
	if (!(state & PREV_NOT_RUNNABLE))
		return DEPARTURE_PREEMPTED;
	if (state & PREV_INTERRUPTIBLE)
		return DEPARTURE_SLEEPING;
	if (state & PREV_UNINTERRUPTIBLE)
		return DEPARTURE_UNINTERRUPTIBLE;
	if (state & PREV_DEAD)
		return DEPARTURE_EXITED;
	return state & PREV_STOPPED ? DEPARTURE_STOPPED : DEPARTURE_BLOCKED;
}

static void add_sched_switch(struct tracker *tracker, struct task *own,
			     const struct perch_record *record)
{
	enum departure departure = departure_of(tracker, record->sample);
	struct task *prev, *next;

	if (tracker->roles.switch_records) {
		if (own) {
			prepare_to_leave(tracker, own, record);
			own->stint.departure = departure;
		}
		return;
	}
	prev = task_named(tracker, record, FIELD_PREV_PID, FIELD_PREV_COMM);
	next = task_named(tracker, record, FIELD_NEXT_PID, FIELD_NEXT_COMM);
	if (prev) {
		if (UNLIKELY(!prev->named) && !(prev == own && perch_thread_comm(record->thread)))
			name_from_field(tracker, prev, record->pid, record, FIELD_PREV_COMM);
		prev->recorded = prev->named = true;
		if (tracker->wants_stacks)
			prepare_to_leave(tracker, prev, record);
		task_leave(&tracker->tasks, prev, record->time_ns, record->cpu, departure, 1);
	} else if (record->tid == 0) {
		see_whole_cpus(tracker);
	}
	if (next)
		task_arrive(&tracker->tasks, next, record->time_ns, record->cpu);
	mark_switch(tracker, record);
}

/* Alone, these show only departures; on a whole CPU, each is also the next thread's arrival. */
static void add_leaving(struct tracker *tracker, struct task *task,
			const struct perch_record *record)
{
	bool alone = !tracker->roles.switch_records && !tracker->roles.present[ROLE_SWITCH];
	const struct perf_event_attr *attr = perch_event_attr(record->event);
	bool complete = !attr->freq && record->sample->period == 1;
	struct tasks *tasks = &tracker->tasks;
	const struct cpu *cpu = tasks_cpu(tasks, record->cpu);

	if (alone && !complete)
		tasks->evidence.whole_cpus = tasks->evidence.arrivals = false;
	else if (alone && record->tid == 0)
		see_whole_cpus(tracker);
	if (task && alone && tasks->evidence.whole_cpus && cpu && cpu->last_switch_ns &&
	    cpu->current != task)
		task_arrive(tasks, task, cpu->last_switch_ns, record->cpu);
	if (task && (complete || !alone))
		prepare_to_leave(tracker, task, record);
	if (task && alone) {
		if (!complete)
			task_forget(tasks, task);
		task_leave(tasks, task, record->time_ns, record->cpu, DEPARTURE_UNKNOWN,
			   record->sample->period);
	}
	if (alone)
		mark_switch(tracker, record);
}

static void add_wake(struct tracker *tracker, const struct task *own,
		     const struct perch_record *record)
{
	struct task *woken = task_named(tracker, record, FIELD_PID, FIELD_COMM);
	struct waker waker = {WAKER_OUTSIDE};
	uint64_t flags = 0;

	role_integer(tracker->role, FIELD_FLAGS, record->sample, &flags);
	if (flags & FLAGS_INTERRUPT || record->tid == 0)
		waker.kind = WAKER_INTERRUPT;
	else if (own)
		waker = (struct waker){WAKER_THREAD, own->thread};
	if (woken)
		task_wake(&tracker->tasks, woken, record->time_ns, waker);
}

static void add_still_blocked(struct tracker *tracker, struct task *task,
			      const struct perch_record *record)
{
	uint64_t reading_ns = MIN(record->sample->weight, record->time_ns);

	if (!task_seen_blocked(&tracker->tasks, task, record->time_ns - reading_ns) ||
	    !record->sample->ip)
		return;
	read_wait(tracker, record);
	if (tracker->stack == NO_ID)
		return;
	task->stack_is_sampled &= task->stack != NO_ID;
	task->stack = task->stack == NO_ID
			      ? tracker->stack
			      : profile_mend_stack(tracker->profile, task->stack, tracker->stack);
	task->stack_is_wait = true;
}

static void add_running(struct tracker *tracker, struct task *task,
			const struct perch_record *record)
{
	tracker->stack = sample_stack(tracker);
	if (task && tracker->role->role == ROLE_CLOCK && task->state == STATE_RUNNING) {
		task->stack = tracker->stack;
		task->stack_is_wait = false;
	}
	if (task)
		task_seen_running(&tracker->tasks, task, record->time_ns, record->cpu);
}

static struct task *add_sample(struct tracker *tracker, const struct perch_record *record)
{
	struct task *task = task_of(tracker, record);

	tracker->role = role_of(&tracker->roles, record->event);
	tracker->stack = NO_ID;
	tracker->call.name = NULL;
	tracker->task = task;
	if (UNLIKELY(tracker->events_weighed != tracker->roles.events.count))
		weigh_evidence(tracker);
	switch (tracker->role->role) {
	case ROLE_SWITCH:
		add_sched_switch(tracker, task, record);
		break;
	case ROLE_LEAVING:
		add_leaving(tracker, task, record);
		break;
	case ROLE_WOKEN:
	case ROLE_WAKE:
		if (tracker->role->role == ROLE_WAKE || !tracker->roles.present[ROLE_WAKE])
			add_wake(tracker, task, record);
		break;
	case ROLE_STILL_BLOCKED:
		if (task)
			add_still_blocked(tracker, task, record);
		break;
	default:
		add_running(tracker, task, record);
	}
	return task;
}

static void add_fork(struct tracker *tracker, const struct perch_record *record)
{
	struct tasks *tasks = &tracker->tasks;
	struct task *parent = map_get(&tasks->by_tid, (uint32_t)record->task->parent_tid);
	struct task *before = map_get(&tasks->by_tid, (uint32_t)record->tid), *task;

	if (before)
		task_end(tasks, before, record->time_ns);
	task = adopt(tracker, record, tasks_add(tasks, record->tid, record->time_ns));
	task_fork(tasks, task,
		  parent ? (struct waker){WAKER_THREAD, parent->thread} : (struct waker){0});
}

static void add_comm(struct tracker *tracker, const struct perch_record *record)
{
	struct task *task = task_of(tracker, record);
	struct tasks *tasks = &tracker->tasks;
	const struct cpu *cpu = tasks_cpu(tasks, record->cpu);

	if (record->comm->exec && record->time_ns) {
		/* A thread that calls exec takes the id of its leader, which has ended. */
		if (task->life == TASK_ENDED && cpu && cpu->current)
			task_end(tasks, cpu->current, record->time_ns);
		if (task->life == TASK_ENDED)
			task = tasks_add(tasks, record->tid, record->time_ns);
		if (task->state == STATE_UNKNOWN && record->time_ns == tasks->start_ns)
			task_arrive(tasks, task, record->time_ns, record->cpu);
		task_seen_running(tasks, task, record->time_ns, record->cpu);
	}
	adopt(tracker, record, task);
}

static void add_lost(struct tracker *tracker, const struct perch_record *record)
{
	if (!record->lost->only_samples || !tracker->roles.switch_records)
		tasks_lose(&tracker->tasks, record->cpu);
}

static struct task *apply(struct tracker *tracker, const struct perch_record *record)
{
	bool of_task = record->tid > 0 && record->thread;

	if (record->kind == PERCH_RECORD_SAMPLE)
		return add_sample(tracker, record);
	if (record->kind == PERCH_RECORD_SWITCH)
		return add_switch(tracker, record);
	if (record->kind == PERCH_RECORD_LOST)
		add_lost(tracker, record);
	else if (record->kind == PERCH_RECORD_FORK && of_task && record->time_ns)
		add_fork(tracker, record);
	else if (record->kind == PERCH_RECORD_COMM && of_task)
		add_comm(tracker, record);
	else if (record->kind == PERCH_RECORD_EXIT && of_task && record->time_ns)
		task_exit(&tracker->tasks, task_of(tracker, record), record->time_ns, record->cpu);
	return NULL;
}

static void add(struct analysis *analysis, const struct perch_record *record)
{
	struct tracker *tracker = (struct tracker *)analysis;
	struct task *task;
	struct cpu *cpu;

	if (UNLIKELY(!record->time_ns) &&
	    (record->kind == PERCH_RECORD_SAMPLE || record->kind == PERCH_RECORD_SWITCH))
		return;
	if (UNLIKELY(!tracker->tasks.start_ns))
		start(tracker, record);
	tracker->record = record;
	tracker->task = NULL;
	task = apply(tracker, record);
	cpu = tasks_cpu(&tracker->tasks, record->cpu);
	if (cpu && record->time_ns)
		cpu->last_record_ns = record->time_ns;
	for (struct observer *observer = tracker->tasks.observers; observer;
	     observer = observer->next)
		if (observer->record)
			observer->record(observer, task, record);
}

static void finish(struct analysis *analysis)
{
	struct tracker *tracker = (struct tracker *)analysis;

	roles_update(&tracker->roles);
	tasks_finish(&tracker->tasks, perch_session_totals(tracker->session)->last_time_ns);
	roles_free(&tracker->roles);
	syscall_reader_free(&tracker->syscalls);
	free(tracker);
}

struct tracker *tracker_new(struct perch_session *session, struct importer *importer,
			    struct profile *profile, struct time_range range)
{
	struct tracker *tracker = allocate(struct tracker, 1);

	*tracker = (struct tracker){
		.analysis = {.add = add, .finish = finish},
		.session = session,
		.importer = importer,
		.profile = profile,
		.tasks.to_ns = UINT64_MAX,
		.roles.session = session,
		.syscalls = {.session = session, .profile = profile},
		.range = range,
		.slot = reserve_slot(session, PERCH_SCOPE_THREAD, sizeof(struct task *), NULL),
	};
	roles_update(&tracker->roles);
	return tracker;
}

void tracker_observe(struct tracker *tracker, struct observer *observer)
{
	observer->next = tracker->tasks.observers;
	tracker->tasks.observers = observer;
}

bool tracker_sees_switches(const struct tracker *tracker)
{
	const struct roles *roles = &tracker->roles;

	return roles->switch_records || roles->present[ROLE_SWITCH] || roles->present[ROLE_LEAVING];
}
