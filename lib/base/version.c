#include <perch/base.h>

const char *perch_version(void)
{
	return PERCH_VERSION;
}
