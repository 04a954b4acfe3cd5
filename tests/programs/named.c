/* Spends equal work in an exported function, a static one with two levels inlined, and libc. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEPS 100000

static volatile unsigned long sink;

__attribute__((noinline)) void exported(void)
{
	for (int i = 0; i < STEPS; i++)
		sink = sink * 3 + 1; /* line of exported */
}

static inline __attribute__((always_inline)) void innermost(void)
{
	for (int i = 0; i < STEPS; i++)
		sink = sink * 5 + 1; /* line of innermost */
}

static inline __attribute__((always_inline)) void middle(void)
{
	innermost(); /* call of innermost */
}

static __attribute__((noinline)) void hidden(void)
{
	middle(); /* call of middle */
}

static __attribute__((noinline)) void library(void)
{
	char text[32];

	for (int i = 0; i < STEPS / 100; i++) {
		snprintf(text, sizeof(text), "%d", i);
		sink += strlen(text) + (unsigned long)strtol(text, NULL, 10);
	}
}

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 300; rounds > 0; rounds--) {
		exported();
		hidden();
		library();
	}
	return 0;
}
