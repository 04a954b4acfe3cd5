/* cmocka's assertions, and tests that register themselves: `NAME_test [--list | TEST...]`. */
#ifndef TESTS_LIB_HARNESS_H
#define TESTS_LIB_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <perch/perch.h>

/* The library has a function of this name. */
#undef fail
#undef fail_msg
#define fail_test(...) \
	(print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), __builtin_trap())

void register_test(const char *name, void (*test)(void **state));

#define TEST(name)                                                     \
	static void test_##name(void **state);                         \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		register_test(#name, test_##name);                     \
	}                                                              \
	static void test_##name(void **state)

/* Only for a missing kernel feature or privilege, which `reason` names. */
_Noreturn void skip_because(const char *reason);

/* Fails with the error's message if there is one. */
#define assert_no_error(error)                             \
	do {                                               \
		if (error)                                 \
			fail_test("%s", (error)->message); \
	} while (0)

/* Checks the code and a part of the message, then frees and clears the error. */
void assert_error(struct perch_error **error, enum perch_error_code code, const char *part);

/* The next number of a seeded sequence. */
uint64_t random_next(uint64_t *seed);

#ifdef __clang_analyzer__
/* cmocka does not declare that a failed assertion never returns. */
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#define assert_non_null(pointer) assert_true(pointer)
#endif

#endif
