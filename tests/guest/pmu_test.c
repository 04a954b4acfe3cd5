/* The library on a hardware PMU. For the arm64 guest, where each instruction takes one cycle. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/lib/harness.h"

#define MILLION UINT64_C(1000000)

/* Runs this many instructions, and a few more. */
__attribute__((noinline)) static void run_instructions(uint64_t count)
{
	uint64_t rounds = count / 2;

#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

static void assert_near(uint64_t value, uint64_t expected, uint64_t parts_per_thousand)
{
	uint64_t margin = expected * parts_per_thousand / 1000;

	assert_in_range(value, expected - margin, expected + margin);
}

static struct perch_counters *count_instructions(const char *specs, uint64_t instructions)
{
	struct perch_error *error = NULL;
	struct perch_counters *counters = perch_counters_open(specs, NULL, NULL, &error);

	assert_no_error(error);
	perch_counters_start(counters, &error);
	run_instructions(instructions);
	perch_counters_stop(counters, &error);
	perch_counters_read(counters, &error);
	assert_no_error(error);
	return counters;
}

static void assert_counts(struct perch_counters *counters, size_t events,
			  enum perch_count_status status, uint64_t expected,
			  uint64_t parts_per_thousand)
{
	for (size_t i = 0; i < events; i++) {
		assert_int_equal(perch_counters_get(counters, i)->status, status);
		assert_near(perch_counters_get(counters, i)->value, expected, parts_per_thousand);
	}
	assert_null(perch_counters_get(counters, events));
	perch_counters_close(counters);
}

TEST(a_loop_has_its_known_length)
{
	assert_counts(count_instructions("instructions:u,cycles:u", 2 * MILLION), 2,
		      PERCH_COUNT_EXACT, 2 * MILLION, 1);
}

TEST(raw_and_named_events_of_the_pmu_count)
{
	assert_counts(count_instructions("r08:u,inst_retired:u", 2 * MILLION), 2, PERCH_COUNT_EXACT,
		      2 * MILLION, 1);
}

TEST(a_group_counts_together)
{
	struct perch_counters *counters =
		count_instructions("{cycles:u,instructions:u,instructions:u}", 2 * MILLION);

	assert_int_equal(perch_counters_get(counters, 1)->value,
			 perch_counters_get(counters, 2)->value);
	assert_counts(counters, 3, PERCH_COUNT_EXACT, 2 * MILLION, 1);
}

#define TWO "instructions:u,instructions:u"
#define SIX TWO "," TWO "," TWO

TEST(fourteen_multiplexed_events_scale)
{
	assert_counts(count_instructions(SIX "," SIX "," TWO, 400 * MILLION), 14,
		      PERCH_COUNT_SCALED, 400 * MILLION, 10);
}

TEST(a_group_that_never_fits_is_not_shown_as_zero)
{
	struct perch_counters *counters = count_instructions("{" SIX ",instructions:u}", MILLION);

	assert_int_equal(perch_counters_get(counters, 0)->status, PERCH_COUNT_NOT_COUNTED);
	assert_non_null(perch_counters_get(counters, 0)->reason);
	perch_counters_close(counters);
}

TEST(a_group_that_is_too_large_is_refused)
{
	struct perch_error *error = NULL;

	assert_null(perch_counters_open("{" SIX "," TWO "}", NULL, NULL, &error));
	assert_non_null(strstr(error->message, "group"));
	perch_error_free(error);
}

static void allow_user_reads(bool allowed)
{
	FILE *setting = fopen("/proc/sys/kernel/perf_user_access", "w");

	assert_non_null(setting);
	fprintf(setting, "%d\n", allowed);
	assert_int_equal(fclose(setting), 0);
}

/* How many read() calls it takes to read running counters twice, which must give true counts. */
static uint64_t system_calls_to_read(void)
{
	struct perch_error *error = NULL;
	struct perch_counters *reads =
		perch_counters_open("syscalls:sys_enter_read", NULL, NULL, &error);
	struct perch_counters *counters =
		perch_counters_open("{instructions:u,cycles:u}",
				    PERCH_OPTIONS(target, .no_inherit = true), NULL, &error);
	uint64_t before, calls;

	assert_no_error(error);
	assert_true(perch_counters_start(counters, NULL) && perch_counters_start(reads, NULL));
	assert_true(perch_counters_read(counters, NULL));
	before = perch_counters_get(counters, 0)->value;
	run_instructions(20 * MILLION);
	assert_true(perch_counters_read(counters, NULL));
	assert_near(perch_counters_get(counters, 0)->value - before, 20 * MILLION, 1);
	assert_int_equal(perch_counters_get(counters, 1)->status, PERCH_COUNT_EXACT);
	assert_true(perch_counters_stop(reads, NULL) && perch_counters_read(reads, NULL));
	calls = perch_counters_get(reads, 0)->value;
	perch_counters_close(counters);
	perch_counters_close(reads);
	return calls;
}

TEST(counters_are_read_in_user_space_where_allowed)
{
	allow_user_reads(true);
	assert_int_equal(system_calls_to_read(), 0);
	allow_user_reads(false);
	assert_int_equal(system_calls_to_read(), 2);
}

struct sampler {
	struct perch_session *session;
	struct perch_capture *capture;
	int in_loop;
};

static void start(struct sampler *sampler, const char *spec,
		  const struct perch_event_options *options)
{
	struct perch_error *error = NULL;

	sampler->session = perch_session_new(NULL, NULL);
	sampler->capture = perch_capture_open(sampler->session, NULL, NULL, &error);
	assert_no_error(error);
	perch_capture_add(sampler->capture, spec, options, &error);
	if (error && error->code == PERCH_ERROR_UNSUPPORTED && strncmp(spec, "mem:", 4) == 0)
		skip_because("this processor has no breakpoints");
	assert_no_error(error);
	assert_true(perch_capture_start(sampler->capture, NULL));
}

static bool is_in_loop(struct perch_session *session)
{
	const struct perch_stack *stack = perch_session_stack(session);

	return strncmp(perch_location_function(stack->locations[0])->name, "run_instructions",
		       strlen("run_instructions")) == 0;
}

/* The samples that went to no handler. */
static int finish(struct sampler *sampler)
{
	const struct perch_record *record;
	int samples = 0;

	perch_capture_stop(sampler->capture);
	while (perch_session_next(sampler->session, &record, NULL) == PERCH_NEXT_RECORD) {
		if (record->kind == PERCH_RECORD_SAMPLE) {
			samples++;
			sampler->in_loop += is_in_loop(sampler->session);
		}
	}
	perch_session_free(sampler->session);
	return samples;
}

TEST(overflows_give_a_sample_each_period)
{
	struct sampler sampler = {0};

	start(&sampler, "cycles:u", PERCH_OPTIONS(event, .period = MILLION));
	run_instructions(100 * MILLION + MILLION / 2);
	assert_int_equal(finish(&sampler), 100);
	assert_int_equal(sampler.in_loop, 100);
}

static void on_sample(const struct perch_record *record, void *context)
{
	struct sampler *sampler = context;

	sampler->in_loop += is_in_loop(sampler->session) &&
			    perch_session_stack(sampler->session)->end == PERCH_STACK_COMPLETE;
}

TEST(a_handler_gets_samples_with_whole_stacks)
{
	struct sampler sampler = {0};

	start(&sampler, "cycles:u",
	      PERCH_OPTIONS(event, .period = MILLION, .stacks = PERCH_STACKS_AUTO,
			    .on_sample = on_sample, .context = &sampler));
	run_instructions(50 * MILLION + MILLION / 2);
	assert_int_equal(finish(&sampler), 0);
	assert_int_equal(sampler.in_loop, 50);
}

static volatile sig_atomic_t overflows;

static void on_overflow(const struct perch_overflow *overflow, void *context)
{
	overflows++;
}

TEST(a_handler_runs_at_each_overflow)
{
	struct sampler sampler = {0};

	start(&sampler, "cycles:u",
	      PERCH_OPTIONS(event, .period = MILLION, .on_overflow = on_overflow));
	run_instructions(50 * MILLION + MILLION / 2);
	assert_int_equal(overflows, 50);
	finish(&sampler);
}

TEST(an_event_stops_after_its_overflows)
{
	struct sampler sampler = {0};

	start(&sampler, "cycles:u", PERCH_OPTIONS(event, .period = MILLION, .stop_after = 5));
	run_instructions(50 * MILLION);
	assert_int_equal(finish(&sampler), 5);
}

static int hits_of(const volatile void *address, const char *access, void (*touch)(void))
{
	struct sampler sampler = {0};
	char spec[64];

	snprintf(spec, sizeof(spec), "mem:%p%s", (const void *)address, access);
	start(&sampler, spec, NULL);
	for (int i = 0; i < 25; i++)
		touch();
	return finish(&sampler);
}

static volatile uint64_t watched;

__attribute__((noinline)) static void write_watched(void)
{
	watched++;
}

TEST(a_watchpoint_sees_each_write)
{
	assert_int_equal(hits_of(&watched, "/8:w", write_watched), 25);
}

TEST(a_breakpoint_sees_each_call)
{
	assert_int_equal(hits_of((const void *)write_watched, ":x", write_watched), 25);
}

TEST(a_watchpoint_refuses_a_handler_that_would_loop)
{
	struct perch_session *session = perch_session_new(NULL, NULL);
	struct perch_capture *capture = perch_capture_open(session, NULL, NULL, NULL);
	struct perch_error *error = NULL;
	char spec[64];

	snprintf(spec, sizeof(spec), "mem:%p/8:w", (const void *)&watched);
	assert_null(perch_capture_add(capture, spec,
				      PERCH_OPTIONS(event, .on_overflow = on_overflow), &error));
	assert_error(&error, PERCH_ERROR_UNSUPPORTED, "use on_sample");
	perch_session_free(session);
}
