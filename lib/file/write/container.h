/* Lays attrs, features and records out as a file or a pipe that is readable at every moment. */
#ifndef LIB_FILE_CONTAINER_H
#define LIB_FILE_CONTAINER_H

#include <zstd.h>

#include "common/buffer.h"
#include "lib/file/format.h"
#include "lib/file/write/destination.h"
#include "lib/file/write/stored_features.h"

/* The most that one compressed record expands to. */
#define CONTAINER_EXPANDED_BYTES (1 << 20)

/* Start with zeros, and prepare the destination. */
struct container {
	struct destination destination;
	ZSTD_CCtx *compressor; /* or NULL */
	struct buffer pending; /* to be written by the next commit */
	struct file_header header;
	struct buffer table; /* of the features, repeated after each commit */
	uint64_t size;	     /* of what is committed, its table included */
};

/* False when memory runs out. */
bool container_compress(struct container *container, int level);

void container_begin(struct container *container, const struct stored_events *events,
		     const feature_list *features);

/* Whole records, which are compressed if `compressible` and compression is on. */
void container_add_records(struct container *container, const struct buffer *records,
			   bool compressible);

/* Writes what was added. After a failure, the file is as the previous commit left it. */
bool container_commit(struct container *container, struct perch_error **error);

/* The last commit of a file, not of a pipe. These features replace the first ones. */
bool container_finish(struct container *container, const feature_list *features,
		      struct perch_error **error);

bool container_close(struct container *container, struct perch_error **error);

/* For a record that a recorder makes: begin it, add its body, and end it at where it began. */
size_t user_record_begin(struct buffer *buffer, uint32_t type);
void user_record_end(struct buffer *buffer, size_t start);

#endif
