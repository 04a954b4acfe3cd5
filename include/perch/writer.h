/* Writing the records of a session as perf.data, with the names that its stacks need. */
#ifndef PERCH_WRITER_H
#define PERCH_WRITER_H

#include <perch/base.h>

PERCH_BEGIN_DECLS

struct perch_writer;

struct perch_writer_options {
	size_t size;
	bool keep_stacks;      /* store raw stack bytes, not unwound callchains */
	int compression_level; /* of zstd; 0 for none */
};

/*
 * Call it once the session has all its events. A writer opened in mid-run starts with the
 * session's threads and mappings, so every file stands alone.
 *
 * This only checks that the file can be made. The first add, flush or close makes it, with mode
 * 0600, and renames one that is in the way to PATH.old. Standard output ("-"), a FIFO and a
 * character device get the pipe form; ignore SIGPIPE to have an error when their reader goes.
 */
PERCH_API struct perch_writer *perch_writer_open(struct perch_session *session, const char *path,
						 const struct perch_writer_options *options,
						 struct perch_error **error);

/*
 * Adds the session's current record: the one it gave last, or that a sample handler is running
 * for. Any sample may be left out, but names need the other records. After a failure, what was
 * written stays readable.
 */
PERCH_API bool perch_writer_add(struct perch_writer *writer, struct perch_error **error);

/* Makes all that was added survive a crash. Adding does this by itself; call it when idle. */
PERCH_API bool perch_writer_flush(struct perch_writer *writer, struct perch_error **error);

/* Finishes the file, and frees the writer even on failure. Call it before freeing the session. */
PERCH_API bool perch_writer_close(struct perch_writer *writer, struct perch_error **error);

/* Frees the writer and writes no more: the file stays as last flushed, or is never made. */
PERCH_API void perch_writer_abandon(struct perch_writer *writer);

PERCH_END_DECLS

#endif
