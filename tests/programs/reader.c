/* Runs long in the kernel, then briefly in its own code. Prints the nanoseconds of each. */
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static char bytes[4 << 20];

static long long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

__attribute__((noinline)) static void fetch(void)
{
	int fd = open("/dev/urandom", O_RDONLY);

	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < 400000000 && read(fd, bytes, sizeof(bytes)) > 0)
		;
}

__attribute__((noinline)) static void digest(void)
{
	for (volatile int i = 0; i < 20000000; i++)
		;
}

int main(void)
{
	long long fetch_ns, start_ns;

	fetch();
	fetch_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	start_ns = now_ns(CLOCK_MONOTONIC);
	digest();
	printf("{\"fetch\": %lld, \"digest\": %lld}\n", fetch_ns,
	       now_ns(CLOCK_MONOTONIC) - start_ns);
}
