/* Probes of a target that starts threads and processes, which the kernel cannot hand them to. */
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/lib/live.h"

enum { THREADS = 3, CALLS = 100, EXIT_STATUS = 42 };

static volatile sig_atomic_t signals_taken;

__attribute__((noinline, used)) static void probed_function(void)
{
	__asm__ volatile("nop");
}

static void *call_probed(void *unused)
{
	void (*volatile call)(void) = probed_function;

	for (int i = 0; i < CALLS; i++)
		call();
	return unused;
}

static void take_signal(int signal)
{
	signals_taken++;
}

/* Makes (THREADS + 2) * CALLS calls, and tells whether all else went as usual. */
static bool work(void)
{
	int status;

	signal(SIGUSR1, take_signal);
	run_threads(THREADS, call_probed);
	if (fork() == 0) {
		call_probed(NULL);
		execlp("true", "true", NULL);
		_exit(1);
	}
	raise(SIGUSR1);
	call_probed(NULL);
	return wait(&status) > 0 && status == 0 && signals_taken == 1;
}

/* A child that stops itself, and works once it is continued. */
static pid_t start_worker(void)
{
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
		_exit(work() ? EXIT_STATUS : 1);
	}
	assert_true(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
	return pid;
}

static void assert_worked(pid_t pid)
{
	int status;

	assert_true(waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), EXIT_STATUS);
}

/* Valid until the next call. */
static const char *probe_spec(const char *kind)
{
	static char spec[2 * PATH_MAX];
	char program[PATH_MAX] = "";

	assert_true(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0);
	snprintf(spec, sizeof(spec), "%s:%s:probed_function", kind, program);
	return spec;
}

static struct perch_event *add_probe(struct live live, const char *kind)
{
	return live_add(live, probe_spec(kind), NULL);
}

TEST(every_thread_and_child_is_probed_exactly)
{
	pid_t pid = start_worker();
	struct live live = live_open(PERCH_OPTIONS(target, .pids = &pid, .pid_count = 1), NULL);
	struct perch_event *entry = add_probe(live, "uprobe");
	struct tally tally;

	add_probe(live, "uretprobe");
	live_start(live);
	call_probed(NULL); /* we are no target */
	kill(pid, SIGCONT);
	assert_worked(pid);
	tally = live_read(live, -1);
	assert_int_equal(tally.samples[0], (THREADS + 2) * CALLS);
	assert_int_equal(tally.samples[1], (THREADS + 2) * CALLS);
	assert_int_equal(count_of(entry), (THREADS + 2) * CALLS);
	assert_int_equal(tally.lost, 0);
	perch_session_free(live.session);
}

TEST(a_target_goes_on_unharmed_when_the_capture_closes)
{
	pid_t pid = start_worker();
	struct live live = live_open(PERCH_OPTIONS(target, .pids = &pid, .pid_count = 1), NULL);

	add_probe(live, "uprobe");
	live_start(live);
	assert_int_equal(live_finish(live).samples[0], 0);
	kill(pid, SIGCONT);
	assert_worked(pid);
}

TEST(a_program_can_probe_itself)
{
	struct live live = live_open(NULL, NULL);
	struct perch_event *clock =
		live_add(live, "cpu-clock", PERCH_OPTIONS(event, .disabled = true));
	struct perch_event *probe = add_probe(live, "uprobe");
	struct perch_error *error = NULL;

	assert_false(perch_event_set_channel(probe, clock, &error));
	assert_error(&error, PERCH_ERROR_USAGE, "same CPU");
	live_start(live);
	assert_true(work());
	assert_int_equal(live_finish(live).samples[1], (THREADS + 2) * CALLS);
}

TEST(a_failed_addition_does_not_hang_a_program_that_probes_itself)
{
	struct live live = live_open(NULL, NULL);
	struct perch_error *error = NULL;
	char specs[3 * PATH_MAX];

	add_probe(live, "uprobe");
	snprintf(specs, sizeof(specs), "%s,cpu-clock/max-stack=65535/", probe_spec("uretprobe"));
	assert_null(perch_capture_add(live.capture, specs,
				      PERCH_OPTIONS(event, .stacks = PERCH_STACKS_FRAME_POINTER),
				      &error));
	assert_error(&error, PERCH_ERROR_LIMIT, "max-stack");
	live_finish(live);
}

/* Dies while it follows the target, and leaves a child that has all of its descriptors. */
static _Noreturn void follow_then_die(pid_t target, const int release[2])
{
	char byte;

	perch_counters_open("faults", PERCH_OPTIONS(target, .pids = &target, .pid_count = 1),
			    PERCH_OPTIONS(counters, .split = PERCH_SPLIT_THREAD), NULL);
	close(release[1]);
	if (fork() == 0)
		_exit(read(release[0], &byte, 1) < 0);
	raise(SIGKILL);
	_exit(1);
}

TEST(a_target_goes_on_when_its_follower_is_killed)
{
	pid_t pid = start_worker(), follower;
	int release[2];

	assert_int_equal(pipe(release), 0);
	follower = fork();
	if (follower == 0)
		follow_then_die(pid, release);
	assert_int_equal(waitpid(follower, NULL, 0), follower);
	kill(pid, SIGCONT);
	assert_worked(pid);
	close(release[0]);
	close(release[1]);
}
