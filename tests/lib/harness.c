#include "tests/lib/harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TESTS 256
#define MAX_OPEN_DIRECTORIES 16

static struct CMUnitTest tests[MAX_TESTS];
static size_t test_count;

void register_test(const char *name, void (*test)(void **state))
{
	if (test_count == MAX_TESTS)
		abort();
	tests[test_count++] = (struct CMUnitTest){.name = name, .test_func = test};
}

void skip_because(const char *reason)
{
	print_message("skipped: %s\n", reason);
	skip();
	abort();
}

void assert_error(struct perch_error **error, enum perch_error_code code, const char *part)
{
	if (!*error)
		fail_test("expected an error with \"%s\"", part);
	if ((*error)->code != code || !strstr((*error)->message, part))
		fail_test("expected code %d and \"%s\", got %d and \"%s\"", code, part,
			  (*error)->code, (*error)->message);
	perch_error_free(*error);
	*error = NULL;
}

uint64_t random_next(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static bool is_named(const char *name, char **names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

/* Tests change their user and limits, and write files, so each gets a process and a directory. */
static bool passes_alone(const char *program, const struct CMUnitTest *test)
{
	char directory[] = "/tmp/perch-test-XXXXXX";
	pid_t child = mkdtemp(directory) ? fork() : -1;
	int status;
	bool passed;

	if (child == 0)
		exit(chdir(directory) < 0 || _cmocka_run_group_tests(program, test, 1, NULL, NULL));
	passed = child > 0 && waitpid(child, &status, 0) == child && status == 0;
	nftw(directory, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	return passed;
}

static int run_apart(const char *program, size_t count)
{
	size_t failures = 0;

	for (size_t i = 0; i < count; i++)
		if (!passes_alone(program, &tests[i]))
			tests[failures++] = tests[i];
	for (size_t i = 0; i < failures; i++)
		fprintf(stderr, "failed: %s\n", tests[i].name);
	fprintf(stderr, "%zu of %zu tests failed\n", failures, count);
	return failures != 0;
}

int main(int argc, char **argv)
{
	size_t chosen = 0;

	if (is_named("--list", argv + 1)) {
		for (size_t i = 0; i < test_count; i++)
			puts(tests[i].name);
		return 0;
	}
	for (size_t i = 0; i < test_count; i++)
		if (argc == 1 || is_named(tests[i].name, argv + 1))
			tests[chosen++] = tests[i];
	if (!chosen) {
		fprintf(stderr, "no such test; --list shows them\n");
		return 2;
	}
	if (chosen > 1)
		return run_apart(argv[0], chosen);
	return _cmocka_run_group_tests(argv[0], tests, chosen, NULL, NULL) != 0;
}
