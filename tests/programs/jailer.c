/* Takes some page faults, makes ./jail its root, and runs a program there. */
#include <unistd.h>

static volatile char pages[64 * 1024];

__attribute__((noinline)) static void before_the_jail(void)
{
	for (size_t i = 0; i < sizeof(pages); i += 1024)
		pages[i] = 1;
}

int main(int argc, char **argv)
{
	before_the_jail();
	if (argc > 1 && chroot("jail") == 0)
		execv(argv[1], argv + 1);
	return 1;
}
