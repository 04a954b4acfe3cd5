/* Writing the records of a live capture as perf.data, with the names that its stacks need. */
#ifndef PERCH_WRITER_H
#define PERCH_WRITER_H

#include <perch/base.h>

PERCH_BEGIN_DECLS

struct perch_writer;

struct perch_writer_options {
	size_t size;
	int compression_level; /* of zstd; 0 for none */
	bool keep_stacks;      /* store raw stack bytes, not unwound callchains */
};

/*
 * Call it once the session has all its events. The file gets mode 0600, and one that is in the
 * way is renamed to PATH.old; "-" is standard output. A writer opened in mid-run starts with
 * the session's threads and mappings, so every file stands alone.
 */
PERCH_API struct perch_writer *perch_writer_open(struct perch_session *session, const char *path,
						 const struct perch_writer_options *options,
						 struct perch_error **error);

/* Adds the session's current record. After a failure, what was written stays readable. */
PERCH_API bool perch_writer_add(struct perch_writer *writer, struct perch_error **error);

/* Makes all that was added survive a crash. Adding does this by itself; call it when idle. */
PERCH_API bool perch_writer_flush(struct perch_writer *writer, struct perch_error **error);

/* Finishes the file, and frees the writer even on failure. Call it before freeing the session. */
PERCH_API bool perch_writer_close(struct perch_writer *writer, struct perch_error **error);

PERCH_END_DECLS

#endif
