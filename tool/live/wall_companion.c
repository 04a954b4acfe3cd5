#include "tool/live/wall_companion.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/hash.h"
#include "tool/analysis/waiting/roles.h"
#include "tool/analysis/waiting/syscall.h"
#include "tool/base/fatal.h"
#include "tool/base/text.h"
#include "tool/live/wall_events.h"

/* What one switch costs its thread, roughly; docs/performance.md has the measurements. */
#define BARE_COST_NS 3000
#define THINNED_COST_NS 5000
#define STACK_COST_NS 10000
#define DISTORTING_SHARE 0.1

/* A storm is this many switches on one CPU in one window, of which few are for locks. */
#define WINDOW_NS (50 * NS_PER_MS)
#define STORM_SWITCHES 600
#define SWITCHES_PER_RELEASE 8
#define CALM_NS (200 * NS_PER_MS)

enum { RECENT_ADDRESSES = 1024, LOWEST_ADDRESS = 4096 };

struct window {
	uint64_t start_ns, switches, releases, cost_ns;
};

struct companion {
	struct analysis analysis;
	struct roles roles;
	uint64_t recent[RECENT_ADDRESSES];
	bool unreadable;

	ARRAY(struct window) windows; /* by CPU */
	struct window costliest;
	struct perch_event *every_switch, *some_switches; /* NULL if there is none to use */
	uint64_t storm_seen_ns, thinned_since_ns;	  /* the second is 0 in calm */
	uint64_t thinned_ns;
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

static struct window *window_of(struct companion *companion, const struct perch_record *record)
{
	struct window *window;

	must(array_extend(&companion->windows, (size_t)record->cpu + 1));
	window = &companion->windows.items[record->cpu];
	if (record->time_ns > window->start_ns + WINDOW_NS)
		*window = (struct window){record->time_ns};
	return window;
}

static void end_thinned_time(struct companion *companion)
{
	if (companion->thinned_since_ns)
		companion->thinned_ns += monotonic_ns() - companion->thinned_since_ns;
	companion->thinned_since_ns = 0;
}

/* Threads inherit an event's period for good, but they all follow its switch: hence two events. */
static void thin(struct companion *companion, bool wanted)
{
	struct perch_event *on = wanted ? companion->some_switches : companion->every_switch;
	struct perch_event *off = wanted ? companion->every_switch : companion->some_switches;

	if (!companion->some_switches || wanted == (companion->thinned_since_ns != 0) ||
	    !perch_event_enable(on, NULL) || !perch_event_disable(off, NULL))
		return;
	end_thinned_time(companion);
	if (wanted)
		companion->thinned_since_ns = monotonic_ns();
}

static void count_switch(struct companion *companion, const struct perch_record *record)
{
	struct window *window = window_of(companion, record);

	window->cost_ns += companion->thinned_since_ns ? THINNED_COST_NS
			   : companion->every_switch   ? STACK_COST_NS
						       : BARE_COST_NS;
	window->switches++;
	if (window->cost_ns > companion->costliest.cost_ns)
		companion->costliest = *window;
	if (window->switches == STORM_SWITCHES &&
	    window->releases * SWITCHES_PER_RELEASE < window->switches) {
		companion->storm_seen_ns = monotonic_ns();
		thin(companion, true);
	}
}

static void idle(struct analysis *analysis)
{
	struct companion *companion = (struct companion *)analysis;

	if (monotonic_ns() > companion->storm_seen_ns + CALM_NS)
		thin(companion, false);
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
	if (role->role == ROLE_FUTEX_CALL && record->cpu >= 0)
		window_of(companion, record)->releases++;
	if (role_integer(role, FIELD_UADDR, record->sample, &address))
		name_variable(companion, record, address);
	if (role_integer(role, FIELD_UADDR2, record->sample, &address))
		name_variable(companion, record, address);
	if (role->role == ROLE_STILL_BLOCKED && !record->sample->ip && !companion->unreadable &&
	    !companion->roles.present[ROLE_LEAVING] && geteuid() != 0) {
		companion->unreadable = true;
		note_degradation(companion->roles.session, "wall-unreadable",
				 "some blocked threads could not be read, so their waits have no "
				 "stack; where kernel.yama.ptrace_scope is 1, start the program "
				 "from perch, or run as root");
	}
}

static void finish(struct analysis *analysis)
{
	struct companion *companion = (struct companion *)analysis;
	const struct window *worst = &companion->costliest;

	end_thinned_time(companion);
	if ((double)worst->cost_ns > DISTORTING_SHARE * WINDOW_NS || companion->thinned_ns)
		note_degradation(
			companion->roles.session, "wall-distortion",
			"threads switched up to %s times a second on one CPU, and recording adds "
			"about %s to each switch: that is likely to distort the times",
			count_text(worst->switches * (NS_PER_SECOND / WINDOW_NS)).text,
			duration_text(worst->cost_ns / worst->switches).text);
	if (companion->thinned_ns)
		note_degradation(companion->roles.session, "wall-thinned",
				 "for %s, switches were so frequent that only 1 in %llu had its "
				 "stack taken: times are exact, but their stacks are sampled; "
				 "record with --every-switch for all",
				 duration_text(companion->thinned_ns).text,
				 perch_event_attr(companion->some_switches)->sample_period);
	roles_free(&companion->roles);
	array_free(&companion->windows);
	free(companion);
}

struct analysis *wall_companion(struct perch_session *session, bool may_thin)
{
	struct companion *companion = allocate(struct companion, 1);

	companion->analysis = (struct analysis){.add = add_record, .idle = idle, .finish = finish};
	companion->roles.session = session;
	roles_update(&companion->roles);
	/* Ours are the last two, after any that the user has asked for. */
	for (size_t i = 0; i < companion->roles.events.count; i++) {
		if (companion->roles.events.items[i].role == ROLE_LEAVING) {
			companion->every_switch = companion->some_switches;
			companion->some_switches = perch_session_event(session, i);
		}
	}
	if (!may_thin || !companion->every_switch)
		companion->some_switches = NULL;
	return &companion->analysis;
}
