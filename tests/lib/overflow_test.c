/* Handlers, in both deliveries. */
#include <signal.h>
#include <sys/wait.h>

#include "lib/capture/state.h"
#include "tests/lib/live.h"

enum { THREADS = 4, HITS = 250 };

static volatile uint64_t first, second, third;
static _Thread_local int own_overflows;

struct seen {
	const volatile uint64_t *variable;
	atomic_int right, wrong;
};

static void on_overflow(const struct perch_overflow *overflow, void *context)
{
	struct seen *seen = context;

	own_overflows++;
	atomic_fetch_add(
		overflow->address == (uintptr_t)seen->variable ? &seen->right : &seen->wrong, 1);
}

static void on_sample(const struct perch_record *record, void *context)
{
	on_overflow(&(struct perch_overflow){record->event, record->sample->address}, context);
}

static struct perch_event *watch(struct live live, struct seen *seen, uint64_t stop_after)
{
	return live_add(live, watch_spec(seen->variable),
			PERCH_OPTIONS(event, .on_overflow = on_overflow, .context = seen,
				      .stop_after = stop_after));
}

static void assert_seen(const struct seen *seen, int count)
{
	assert_int_equal(seen->right, count);
	assert_int_equal(seen->wrong, 0);
}

static atomic_int threads_that_handled_their_own;

static void *hit_all(void *unused)
{
	hit(&first, HITS);
	hit(&second, 2 * HITS);
	hit(&third, 3 * HITS);
	threads_that_handled_their_own += own_overflows == 3 * HITS;
	return unused;
}

TEST(threaded_each_event_gets_exactly_its_own)
{
	struct seen one = {&first}, two = {&second}, three = {&third};
	struct live live = live_open(NULL, NULL);
	struct perch_event *faults;
	struct tally tally;

	watch(live, &one, 0);
	watch(live, &two, 0);
	live_add(live, watch_spec(&third),
		 PERCH_OPTIONS(event, .on_sample = on_sample, .context = &three));
	faults = live_add(live, "page-faults:u", PERCH_OPTIONS(event, .period = 1));
	live_start(live);
	run_threads(THREADS, hit_all);
	assert_true(perch_event_disable(faults, NULL));
	perch_capture_stop(live.capture);
	tally = live_read(live, -1);
	assert_seen(&one, THREADS * HITS);
	assert_seen(&two, THREADS * 2 * HITS);
	assert_seen(&three, THREADS * 3 * HITS);
	assert_int_equal(threads_that_handled_their_own, THREADS);
	assert_true(tally.samples[3] > 0);
	assert_int_equal(tally.kinds[PERCH_RECORD_SAMPLE], count_of(faults));
	perch_session_free(live.session);
}

TEST(threaded_stop_after_is_exact_and_enabling_renews_it)
{
	struct live live = live_open(NULL, NULL);
	struct seen seen = {&first};
	struct perch_event *event = watch(live, &seen, 5);

	live_add(live, watch_spec(&second), PERCH_OPTIONS(event, .stop_after = 7));
	live_start(live);
	run_threads(THREADS, hit_all);
	assert_seen(&seen, 5);
	assert_true(perch_event_enable(event, NULL));
	hit(&first, HITS);
	assert_seen(&seen, 10);
	assert_int_equal(live_finish(live).samples[1], 7);
}

TEST(a_breakpoint_moves_and_changes_its_period)
{
	struct live live = live_open(NULL, NULL);
	struct seen seen = {&first};
	struct perch_event *event = watch(live, &seen, 0);
	struct perch_error *error = NULL;

	live_start(live);
	hit(&first, 3);
	assert_true(perch_event_move_breakpoint(event, (uintptr_t)&second, NULL));
	seen.variable = &second;
	hit(&first, HITS);
	hit(&second, 4);
	assert_seen(&seen, 7);
	assert_false(perch_event_move_breakpoint(event, (uintptr_t)&first + 1, &error));
	assert_error(&error, PERCH_ERROR_USAGE, "multiple of its length");
	assert_true(perch_event_set_period(event, 10, NULL));
	assert_true(perch_event_move_breakpoint(event, (uintptr_t)&second, NULL));
	hit(&second, 100);
	assert_in_range(seen.right, 17, 18);
	assert_int_equal(count_of(event), 107);
	live_finish(live);
}

static atomic_bool done;

static void *hit_until_done(void *unused)
{
	while (!done)
		hit(&first, 1);
	return unused;
}

TEST(threaded_no_handler_runs_after_close)
{
	struct live live = live_open(NULL, NULL);

	live_start(live);
	for (int round = 0; round < 10; round++) { /* more than there are breakpoints */
		struct seen seen = {&first};
		struct perch_event *event = watch(live, &seen, 0);
		pthread_t thread;
		int at_close;

		done = false;
		pthread_create(&thread, NULL, hit_until_done, NULL);
		while (!seen.right)
			usleep(100);
		perch_event_close(event);
		at_close = seen.right;
		usleep(1000);
		done = true;
		pthread_join(thread, NULL);
		assert_seen(&seen, at_close);
	}
	live_finish(live);
}

static volatile sig_atomic_t program_traps;

static void on_program_trap(int signal)
{
	program_traps++;
}

TEST(the_program_keeps_its_own_sigtrap)
{
	struct live live = live_open(NULL, NULL);
	struct seen seen = {&first};

	signal(SIGTRAP, on_program_trap);
	watch(live, &seen, 0);
	live_start(live);
	hit(&first, 3);
	raise(SIGTRAP);
	assert_seen(&seen, 3);
	live_finish(live);
	raise(SIGTRAP);
	assert_int_equal(program_traps, 2);
}

TEST(a_forked_child_inherits_the_handler)
{
	struct live live = live_open(NULL, NULL);
	struct seen seen = {&first};
	int status;

	watch(live, &seen, 0);
	live_start(live);
	if (fork() == 0) {
		hit(&first, 9);
		_exit(seen.right);
	}
	assert_true(wait(&status) > 0 && WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), 9);
	assert_seen(&seen, 0);
	live_finish(live);
}

TEST(without_sigtrap_a_descriptor_signals_its_thread)
{
	struct live live = live_open(NULL, NULL);
	struct seen one = {&first}, two = {&second};

	live.capture->avoids_sigtrap = true;
	watch(live, &one, 0);
	watch(live, &two, 0);
	live_start(live);
	/* The signal comes by an interrupt, so it may trail the hit. */
	for (int i = 1; i <= 20; i++) {
		hit(i % 2 ? &first : &second, 1);
		while (one.right + one.wrong + two.right + two.wrong < i)
			usleep(100);
	}
	assert_seen(&one, 10);
	assert_seen(&two, 10);
	assert_string_equal(perch_session_note(live.session, 0)->key, "overflow-handlers");
	live_finish(live);
}
