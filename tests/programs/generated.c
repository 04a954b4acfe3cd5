/* Runs a loop in anonymous memory, and only then names it in a perf map, whose path it prints. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CODE_SIZE 128
#define RECORDER_LAG_US 300000 /* on a busy machine */

static __attribute__((noinline)) void spin(void)
{
	for (volatile long i = 0; i < 100000000; i++)
		;
}

int main(void)
{
	char *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	memcpy(code, (const void *)spin, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
	((void (*)(void))code)();
	usleep(RECORDER_LAG_US);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map)
		return 1;
	fprintf(map, "%p %x generated loop\n", (void *)code, CODE_SIZE);
	puts(path);
	return fclose(map) != 0;
}
