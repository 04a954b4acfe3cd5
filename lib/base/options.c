#include "lib/base/options.h"

#include <string.h>

#include "lib/base/error.h"

#define MAX_OPTIONS_SIZE 4096

bool options_copy_sized(void *copy, size_t size, const void *given, struct perch_error **error)
{
	size_t given_size = given ? *(const size_t *)given : 0;

	memset(copy, 0, size);
	if (!given)
		return true;
	if (given_size < sizeof(size_t) || given_size > MAX_OPTIONS_SIZE)
		return fail(error, PERCH_ERROR_USAGE,
			    "cannot use these options: their size field is %zu; set it to the size "
			    "of the struct, or use PERCH_OPTIONS()",
			    given_size);
	for (size_t i = size; i < given_size; i++)
		if (((const char *)given)[i])
			return fail(error, PERCH_ERROR_UNSUPPORTED,
				    "cannot use these options: they set a field that "
				    "libperch " PERCH_VERSION " lacks; upgrade the library");
	memcpy(copy, given, MIN(size, given_size));
	return true;
}
