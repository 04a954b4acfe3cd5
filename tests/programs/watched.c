/*
 * Variables to watch. With -DLIBRARY this is a shared library, whose constructor writes `shared`
 * once and whose bump() writes it and the library's `twin`. The program loads argv[1] if given,
 * calls bump() 5 times, and writes `early` before main, `twin` 3 times and `record.b` twice.
 * With -DLINKED it writes `shared` itself too. It then writes `typed` for each byte of input.
 */
#include <dlfcn.h>
#include <stdio.h>

static volatile int twin;

#ifdef LIBRARY
volatile long shared;

__attribute__((constructor)) static void prepare(void)
{
	shared = 1;
}

void bump(void)
{
	shared = 2;
	twin = 1;
}
#else
extern volatile long shared;
volatile int early, typed;
volatile char odd[3];
volatile struct {
	long a, b, c;
} record;
_Thread_local volatile int own;

__attribute__((constructor)) static void before_main(void)
{
	early = 1;
}

int main(int argc, char **argv)
{
	static volatile short hidden;
	void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
	void (*bump)(void) = library ? (void (*)(void))dlsym(library, "bump") : NULL;

	for (int i = 0; bump && i < 5; i++)
		bump();
	for (int i = 0; i < 3; i++)
		twin = i; /* the line of twin */
	record.a = record.b = 1;
	record.b = hidden = own = odd[0] = 2;
#ifdef LINKED
	shared = 3;
#endif
	while (getchar() != EOF)
		typed = 1;
	return 7;
}
#endif
