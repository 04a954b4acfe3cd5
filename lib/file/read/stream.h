/* Cuts the bytes of one file into records: the kernel's go to be sorted, the rest are applied. */
#ifndef LIB_FILE_STREAM_H
#define LIB_FILE_STREAM_H

#include "lib/file/read/reader.h"

#define UNKNOWN_END UINT64_MAX

/*
 * Adds the records that lie in a range of a descriptor; one that cannot seek has UNKNOWN_END.
 * If it is not the input's descriptor, the stream closes it, even on failure.
 */
bool stream_add(struct perch_file *file, int fd, uint64_t offset, uint64_t end);

/* Reads a little more from one of the file's streams. False if all have ended. */
bool streams_advance(struct perch_file *file);

void streams_free(struct perch_file *file);

#endif
