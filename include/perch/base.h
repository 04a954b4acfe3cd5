/*
 * Conventions that hold in all of libperch.
 *
 * Errors. A function that can fail returns false or NULL and takes a last argument
 * `struct perch_error **error`, which may be NULL. See error.h.
 *
 * Ownership. What _new, _open or _parse returns is released by the matching _free or _close,
 * which accepts NULL, unless the header names an owner. Any other pointer is borrowed.
 *
 * Growth. Structs that the library hands out grow at the end: read them through the pointer,
 * and never copy or allocate one. Structs that you hand in start with their size; zero is the
 * default for every other field, and NULL for the whole struct. Enums gain values.
 *
 * Threads. Use an object, and all that it owns, from one thread at a time. Separate objects
 * are independent. The library never prints and never exits.
 */
#ifndef PERCH_BASE_H
#define PERCH_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
#define PERCH_BEGIN_DECLS extern "C" {
#define PERCH_END_DECLS }
#else
#define PERCH_BEGIN_DECLS
#define PERCH_END_DECLS
#endif

#define PERCH_API __attribute__((visibility("default")))

/*
 * A pointer to an options struct with its size filled in, valid in the enclosing block (C only):
 *
 *	perch_capture_add(capture, "cycles", PERCH_OPTIONS(event, .frequency_hz = 999), &error);
 */
#define PERCH_OPTIONS(name, ...)                                                         \
	(&(struct perch_##name##_options){.size = sizeof(struct perch_##name##_options), \
					  __VA_ARGS__})

PERCH_BEGIN_DECLS

struct perf_event_attr;
struct perch_error;
struct perch_event;
struct perch_process;
struct perch_record;
struct perch_session;
struct perch_thread;

/* The version of the library that is running, such as "0.1.0". */
PERCH_API const char *perch_version(void);

PERCH_END_DECLS

#endif
