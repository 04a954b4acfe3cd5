#include "tool/cli/wall_events.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/hash.h"
#include "tool/analysis/roles.h"
#include "tool/analysis/syscall.h"
#include "tool/base/fatal.h"
#include "tool/base/text.h"

/*
 * Every switch pays for this copy, so it is smaller than that of a CPU sample. A deeper stack is
 * completed from an earlier one, or by the sampler of blocked threads.
 */
#define SWITCH_STACK_BYTES 8192

/* What one switch costs its thread, roughly; docs/waiting.md has the measurements. */
#define SWITCH_COST_NS 500
#define SWITCH_WITH_STACK_COST_NS 4000
#define RATE_WINDOW_NS (100 * NS_PER_MS)
#define DISTORTING_SHARE 0.1

/*
 * The futex operations that can end a wait: 1, 3, 5 and 7, then 4 and 12, then 10. A filter cannot
 * mask off the flags that go with them, but it can test single bits.
 */
#define FUTEX_RELEASES              \
	"(op & 1 && !(op & 8)) || " \
	"(op & 4 && !(op & 3)) || " \
	"(op & 8 && op & 2 && !(op & 5))"

enum { RECENT_ADDRESSES = 1024, LOWEST_ADDRESS = 4096 };

PRINTF_LIKE(3)
static void degrade(struct perch_session *session, const char *key, const char *format, ...)
{
	va_list arguments;
	char *text;
	int size;

	va_start(arguments, format);
	size = vasprintf(&text, format, arguments);
	va_end(arguments);
	must(size >= 0 && perch_session_set_note(session, PERCH_NOTE_DEGRADED, key, text, NULL));
	free(text);
}

/* Clears the error. Returns whether privilege was lacking, which one note says for all events. */
static bool note_failure(struct perch_session *session, const char *key, const char *consequence,
			 struct perch_error **error)
{
	bool refused = *error && (*error)->code == PERCH_ERROR_PERMISSION;

	if (*error && !refused)
		degrade(session, key, "%s: %s", consequence, (*error)->message);
	perch_error_free(*error);
	*error = NULL;
	return refused;
}

static void note_privilege(struct perch_session *session, bool stacks, bool wakeups, bool releases)
{
	const char *gains[3];
	size_t count = 0;

	if (stacks)
		gains[count++] = "the stacks of short waits (only those over about 10 ms have one)";
	if (wakeups)
		gains[count++] = "who woke each thread, and its wait for a CPU after that (now "
				 "counted as blocked)";
	if (releases)
		gains[count++] = "the blame for locks";
	if (count)
		degrade(session, "wall-privilege",
			"recorded without privilege; root would add %s%s%s%s%s", gains[0],
			count > 1 ? "; " : "", count > 1 ? gains[1] : "", count > 2 ? "; " : "",
			count > 2 ? gains[2] : "");
}

static void add_clock_if_missing(struct perch_session *session, struct perch_capture *capture,
				 enum perch_stacks stacks)
{
	struct roles roles = {.session = session};
	struct perch_error *error = NULL;

	roles_update(&roles);
	roles_free(&roles);
	if (!roles.present[ROLE_CLOCK] &&
	    !perch_capture_add(capture, NULL, PERCH_OPTIONS(event, .stacks = stacks), &error))
		die_error(error);
}

void wall_events_add(struct perch_session *session, struct perch_capture *capture,
		     const struct perch_target_options *target, enum perch_stacks stacks,
		     uint32_t stack_bytes)
{
	struct perch_event_options options =
		*PERCH_OPTIONS(event, .period = 1, .stacks = stacks,
			       .stack_bytes = stack_bytes ? stack_bytes : SWITCH_STACK_BYTES);
	bool no_stacks = false, no_releases = false, no_wakeups;
	struct perch_error *error = NULL;

	if (stacks != PERCH_STACKS_NONE) {
		add_clock_if_missing(session, capture, stacks);
		options.filter = FUTEX_RELEASES;
		perch_capture_add(capture, "syscalls:sys_enter_futex", &options, &error);
		no_releases = note_failure(session, "wall-releases", "locks have no blame", &error);

		/* Unlike sched:sched_switch, this needs no tracefs, and names no other task. */
		options.filter = NULL;
		options.user_registers = syscall_registers();
		perch_capture_add(capture, "context-switches:k", &options, &error);
		no_stacks =
			note_failure(session, "wall-stacks", "only long waits have stacks", &error);
	}
	perch_capture_add_wakeups(capture, &error);
	no_wakeups = note_failure(session, "wall-wakeups",
				  "the wait for a CPU after a wake-up counts as blocked", &error);
	if (!perch_capture_add_blocked(capture, &error))
		die_error(error);
	note_privilege(session, no_stacks, no_wakeups, no_releases);
	if (target->cpus)
		degrade(session, "wall-cpus",
			"only CPUs %s were recorded: time on the others counts as waiting",
			target->cpus);
}

struct window {
	uint64_t start_ns, switches;
};

struct companion {
	struct analysis analysis;
	struct roles roles;
	uint64_t recent[RECENT_ADDRESSES];
	ARRAY(struct window) windows; /* by CPU */
	uint64_t most_switches;
	bool unreadable;
};

/* Looking a variable up is what stores its name. Most arguments are no lock, which does no harm. */
static void name_variable(struct companion *companion, const struct perch_record *record,
			  uint64_t address)
{
	uint64_t hash = hash_pair(address, (uint64_t)record->pid), offset;
	uint64_t *recent = &companion->recent[hash % RECENT_ADDRESSES];

	if (address >= LOWEST_ADDRESS && address % sizeof(uint32_t) == 0 && *recent != hash) {
		*recent = hash;
		perch_process_variable(record->process, address, &offset);
	}
}

static void count_switch(struct companion *companion, const struct perch_record *record)
{
	struct window *window;

	must(array_extend(&companion->windows, (size_t)record->cpu + 1));
	window = &companion->windows.items[record->cpu];
	if (record->time_ns > window->start_ns + RATE_WINDOW_NS)
		*window = (struct window){record->time_ns};
	window->switches++;
	companion->most_switches = MAX(companion->most_switches, window->switches);
}

static void add_record(struct analysis *analysis, const struct perch_record *record)
{
	struct companion *companion = (struct companion *)analysis;
	const struct event_role *role;
	uint64_t address;

	if (record->kind == PERCH_RECORD_SWITCH && record->context_switch->out && record->cpu >= 0)
		count_switch(companion, record);
	if (record->kind != PERCH_RECORD_SAMPLE)
		return;
	role = role_of(&companion->roles, record->event);
	if (role->role == ROLE_LEAVING || role->role == ROLE_STILL_BLOCKED)
		name_variable(companion, record, syscall_first_argument(record->sample));
	if (role_integer(role, FIELD_UADDR, record->sample, &address))
		name_variable(companion, record, address);
	if (role_integer(role, FIELD_UADDR2, record->sample, &address))
		name_variable(companion, record, address);
	if (role->role == ROLE_STILL_BLOCKED && !record->sample->ip && !companion->unreadable &&
	    !companion->roles.present[ROLE_LEAVING] && geteuid() != 0) {
		companion->unreadable = true;
		degrade(companion->roles.session, "wall-unreadable",
			"some blocked threads could not be read, so their waits have no stack; "
			"where "
			"kernel.yama.ptrace_scope is 1, start the program from perch, or run as "
			"root");
	}
}

static void finish(struct analysis *analysis)
{
	struct companion *companion = (struct companion *)analysis;
	uint64_t cost_ns =
		companion->roles.present[ROLE_LEAVING] ? SWITCH_WITH_STACK_COST_NS : SWITCH_COST_NS;

	if ((double)(companion->most_switches * cost_ns) > DISTORTING_SHARE * RATE_WINDOW_NS)
		degrade(companion->roles.session, "wall-distortion",
			"threads switched up to %s times a second on one CPU, and recording adds "
			"about %s "
			"to each switch: that is likely to distort the times",
			count_text(companion->most_switches * (NS_PER_SECOND / RATE_WINDOW_NS))
				.text,
			duration_text(cost_ns).text);
	roles_free(&companion->roles);
	array_free(&companion->windows);
	free(companion);
}

struct analysis *wall_companion(struct perch_session *session)
{
	struct companion *companion = allocate(struct companion, 1);

	companion->analysis = (struct analysis){.add = add_record, .finish = finish};
	companion->roles.session = session;
	roles_update(&companion->roles);
	return &companion->analysis;
}
