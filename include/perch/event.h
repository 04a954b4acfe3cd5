/* An event of a session, live or recorded, and the fields of a tracepoint. */
#ifndef PERCH_EVENT_H
#define PERCH_EVENT_H

#include <perch/base.h>

PERCH_BEGIN_DECLS

struct perch_sample;

/* Such as "cycles:u". An event lasts as long as its session. */
PERCH_API const char *perch_event_name(const struct perch_event *event);

/* Its position among the session's events. */
PERCH_API size_t perch_event_index(const struct perch_event *event);

/* In this machine's byte order. Of a newer header's fields, read only those within attr->size. */
PERCH_API const struct perf_event_attr *perch_event_attr(const struct perch_event *event);

/* A field of a tracepoint. Find it once, and read it from every sample of that event. */
struct perch_field;

/* NULL if the event has no such field, or the recording lacks its format. */
PERCH_API const struct perch_field *perch_event_field(const struct perch_event *event,
						      const char *name);

/* Sign-extended if the field is signed. False if the field is NULL, or the sample lacks it. */
PERCH_API bool perch_field_integer(const struct perch_field *field,
				   const struct perch_sample *sample, uint64_t *value);

/* Points into the sample, and is not terminated. NULL if the field is, or the sample lacks it. */
PERCH_API const char *perch_field_text(const struct perch_field *field,
				       const struct perch_sample *sample, size_t *length);

/* A tracepoint sample as the kernel would print it, valid until the next call; else NULL. */
PERCH_API const char *perch_event_format(struct perch_event *event,
					 const struct perch_sample *sample);

PERCH_END_DECLS

#endif
