/* Making errors. Each returns false, for `return fail(...)`. */
#ifndef LIB_BASE_ERROR_H
#define LIB_BASE_ERROR_H

#include <perch/error.h>

#include "common/macros.h"

bool fail(struct perch_error **error, enum perch_error_code code, const char *format, ...)
	PRINTF_LIKE(3);

/* With the errno and the file behind it; either may be 0. The message is the format alone. */
bool fail_with(struct perch_error **error, enum perch_error_code code, int errnum, const char *path,
	       const char *format, ...) PRINTF_LIKE(5);

/* Takes the code from errnum, and appends its meaning and, for the common ones, a remedy. */
bool fail_errno(struct perch_error **error, int errnum, const char *path, const char *format, ...)
	PRINTF_LIKE(4);

bool fail_memory(struct perch_error **error);

/* For a pointer that a failed call may have left NULL. That call's error stays the first. */
#define require_argument(argument, error) (LIKELY(argument) || (fail_null(error, #argument), false))

void fail_null(struct perch_error **error, const char *argument);

/* Hands on an error that was caught in a local variable. */
bool fail_forward(struct perch_error **error, struct perch_error *cause);

#endif
