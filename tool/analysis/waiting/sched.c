#include "tool/analysis/waiting/sched.h"

#include <math.h>

#include "tool/base/fatal.h"
#include "tool/base/text.h"
#include "tool/model/histogram.h"

/* Where arrivals go unseen, a thread's times are given only if this little of them is missing. */
#define TOLERATED_UNKNOWN_SHARE 0.05

/* Of a thread, or of a CPU. */
struct tally {
	const struct task *task;
	uint64_t state_ns[STATE_UNKNOWN + 1];
	uint64_t first_ns, last_ns;
	uint64_t switches, preemptions, migrations;
	int32_t last_cpu; /* + 1 */
	struct histogram delays;
};

typedef ARRAY(struct tally) tally_list;

struct sched {
	struct observer observer;
	struct tracker *tracker;
	struct schedule *schedule;
	tally_list threads, cpus;
	bool cpus_known;
};

static inline struct tally *tally_at(tally_list *list, size_t index)
{
	must(array_extend(list, index + 1));
	return &list->items[index];
}

static void add_span(struct observer *observer, struct task *task, struct span span)
{
	struct sched *sched = (struct sched *)observer;
	struct tally *thread = tally_at(&sched->threads, task->id);
	uint64_t ns = span.end_ns - span.start_ns;

	thread->task = task;
	thread->state_ns[span.state] += ns;
	thread->last_ns = span.end_ns;
	if (!thread->first_ns)
		thread->first_ns = span.start_ns;
	if (span.state == STATE_RUNNING && task->cpu >= 0)
		tally_at(&sched->cpus, (size_t)task->cpu)->state_ns[STATE_RUNNING] += ns;
}

static inline void count_stint(struct tally *tally, const struct stint *stint, uint64_t switches,
			       bool migrated)
{
	tally->switches += switches;
	tally->preemptions += stint->departure == DEPARTURE_PREEMPTED;
	tally->migrations += migrated;
	if (stint->delay_ns != UNKNOWN_NS)
		histogram_add(&tally->delays, stint->delay_ns);
}

static void add_stint(struct observer *observer, struct task *task, const struct stint *stint,
		      uint64_t switches)
{
	struct sched *sched = (struct sched *)observer;
	struct tally *thread = tally_at(&sched->threads, task->id);
	bool migrated = stint->cpu >= 0 && thread->last_cpu && thread->last_cpu != stint->cpu + 1;

	thread->task = task;
	thread->last_cpu = stint->cpu + 1;
	count_stint(thread, stint, switches, migrated);
	if (stint->cpu >= 0) {
		count_stint(tally_at(&sched->cpus, (size_t)stint->cpu), stint, switches, migrated);
		sched->cpus_known = true;
	}
	if (sched->schedule->add_stint)
		sched->schedule->add_stint(stint, sched->schedule->context);
}

static void add_common_columns(struct table *table)
{
	table_column(table, "switches", "Switches", COLUMN_COUNT);
	table_column(table, "preemptions", "Preempted", COLUMN_COUNT);
	table_column(table, "migrations", "Migrated", COLUMN_COUNT);
	table_column(table, "delay_p50_ns", "Delay 50%", COLUMN_DURATION);
	table_column(table, "delay_p90_ns", NULL, COLUMN_DURATION);
	table_column(table, "delay_p99_ns", "99%", COLUMN_DURATION);
	table_column(table, "delay_max_ns", "Longest", COLUMN_DURATION);
}

static void add_common_cells(const struct sched *sched, struct table *table,
			     const struct tally *tally)
{
	static const double fractions[] = {0.5, 0.9, 0.99, 1};
	const struct evidence *evidence = &sched->tracker->tasks.evidence;

	table_integer(table, tally->switches);
	table_optional(table, evidence->departures, tally->preemptions);
	table_optional(table, sched->cpus_known, tally->migrations);
	for (size_t i = 0; i < COUNT_OF(fractions); i++)
		table_optional(table, evidence->departures && tally->delays.count,
			       histogram_percentile(&tally->delays, fractions[i]));
}

/* Returns whether its running time is known. */
static bool add_thread_row(const struct sched *sched, struct table *table,
			   const struct tally *tally)
{
	const struct evidence *evidence = &sched->tracker->tasks.evidence;
	const struct thread *thread = &sched->tracker->profile->threads.items[tally->task->thread];
	uint64_t life_ns = tally->last_ns - tally->first_ns, unknown_ns = life_ns;
	bool run_known = evidence->arrivals || (double)tally->state_ns[STATE_UNKNOWN] <
						       TOLERATED_UNKNOWN_SHARE * (double)life_ns;

	table_text(table, thread->comm);
	table_optional(table, thread->pid >= 0, (uint64_t)thread->pid);
	table_integer(table, (uint64_t)thread->tid);
	for (enum state state = STATE_RUNNING; state < STATE_UNKNOWN; state++) {
		bool known = run_known && (state == STATE_RUNNING || evidence->departures);

		table_optional(table, known, tally->state_ns[state]);
		unknown_ns -= known ? tally->state_ns[state] : 0;
	}
	table_integer(table, unknown_ns);
	table_integer(table, life_ns);
	add_common_cells(sched, table, tally);
	return run_known;
}

static int compare_threads(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	if (a->state_ns[STATE_RUNNING] != b->state_ns[STATE_RUNNING])
		return COMPARE(b->state_ns[STATE_RUNNING], a->state_ns[STATE_RUNNING]);
	return COMPARE(a->first_ns, b->first_ns);
}

static bool tabulate_threads(struct sched *sched, struct table *table)
{
	bool whole_cpus = sched->tracker->tasks.evidence.whole_cpus, all_known = true;

	table_column(table, "comm", "Thread", COLUMN_TEXT);
	table_column(table, "pid", NULL, COLUMN_ID);
	table_column(table, "tid", "TID", COLUMN_ID);
	table_column(table, "run_ns", "Running", COLUMN_DURATION);
	table_column(table, "runqueue_ns", "Run queue", COLUMN_DURATION);
	table_column(table, "blocked_ns", "Blocked", COLUMN_DURATION);
	table_column(table, "unknown_ns", "Unknown", COLUMN_DURATION);
	table_column(table, "lifetime_ns", NULL, COLUMN_DURATION);
	add_common_columns(table);
	array_sort(&sched->threads, compare_threads);
	array_for_each(tally, &sched->threads)
		if (tally->task && (tally->task->recorded || whole_cpus))
			all_known &= add_thread_row(sched, table, tally);
	return all_known;
}

static void tabulate_cpus(const struct sched *sched, struct table *table, bool run_known)
{
	const struct tasks *tasks = &sched->tracker->tasks;
	uint64_t end_ns = perch_session_totals(sched->tracker->session)->last_time_ns;
	uint64_t length_ns = tasks_clip(tasks, end_ns) - tasks_clip(tasks, tasks->start_ns);

	table_column(table, "cpu", "CPU", COLUMN_ID);
	table_column(table, "run_ns", "Running", COLUMN_DURATION);
	table_column(table, "busy", "Busy", COLUMN_SHARE);
	add_common_columns(table);
	array_for_each(tally, &sched->cpus) {
		uint64_t run_ns = tally->state_ns[STATE_RUNNING];

		if (!run_ns && !tally->switches)
			continue;
		table_integer(table, (uint64_t)(tally - sched->cpus.items));
		table_optional(table, run_known, run_ns);
		table_real(table, run_known && length_ns ? share_of(run_ns, length_ns) : NAN);
		add_common_cells(sched, table, tally);
	}
}

static void note_gaps(const struct tracker *tracker)
{
	const struct evidence *evidence = &tracker->tasks.evidence;
	const char *gap = NULL;

	if (!evidence->arrivals)
		gap = "this recording shows when threads leave a CPU, but not always when they get "
		      "one; record with --switch-events, or with perch record --wall";
	else if (!evidence->departures)
		gap = "this recording does not say whether a thread that left its CPU could still "
		      "run, so time off the CPU is unknown";
	else if (!evidence->wakeups && !tracker->roles.present[ROLE_STILL_BLOCKED])
		gap = "this recording has no wake-ups: the run queue holds only the time after a "
		      "preemption, and the wait for a CPU after a wake-up counts as blocked";
	else if (!evidence->whole_cpus && !tracker->roles.present[ROLE_STILL_BLOCKED])
		gap = "this recording has only the wake-ups that its own threads made: after any "
		      "other, the wait for a CPU counts as blocked";
	if (gap)
		profile_note(tracker->profile, PERCH_NOTE_DEGRADED, "sched-evidence", gap);
}

static void free_tallies(tally_list *list)
{
	array_for_each(tally, list)
		histogram_free(&tally->delays);
	array_free(list);
}

static void finish(struct observer *observer)
{
	struct sched *sched = (struct sched *)observer;
	bool run_known = tabulate_threads(sched, &sched->schedule->threads);

	tabulate_cpus(sched, &sched->schedule->cpus, run_known);
	note_gaps(sched->tracker);
	free_tallies(&sched->threads);
	free_tallies(&sched->cpus);
	free(sched);
}

void observe_schedule(struct tracker *tracker, struct schedule *schedule)
{
	struct sched *sched = allocate(struct sched, 1);

	*sched = (struct sched){
		.observer = {.span = add_span, .stint = add_stint, .finish = finish},
		.tracker = tracker,
		.schedule = schedule,
	};
	tracker->wants_stacks |= schedule->add_stint != NULL;
	tracker_observe(tracker, &sched->observer);
}
