/* Reading an options struct that an older or newer program made. */
#ifndef LIB_BASE_OPTIONS_H
#define LIB_BASE_OPTIONS_H

#include <perch/base.h>

/* Fills *copy, with zeros for what `given` lacks. Fails if it sets a field that we do not know. */
#define options_copy(copy, given, error) \
	options_copy_sized((copy), sizeof(*(copy)), 1 ? (given) : (copy), (error))

bool options_copy_sized(void *copy, size_t size, const void *given, struct perch_error **error);

#endif
