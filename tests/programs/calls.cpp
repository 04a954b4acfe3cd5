// Calls that end in every way a call can. The first argument picks one; each prints "ok".
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <pthread.h>
#include <stdexcept>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static volatile long sink;
static jmp_buf escape;

// 1 + 199 nested calls, which sleep 20 ms at the bottom.
KEEP void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		usleep(20000);
	sink = depth;
}

KEEP void maybe_throw(int i)
{
	if (i % 2)
		throw std::runtime_error("odd");
	sink = i;
}

KEEP void catcher(int i)
{
	try {
		maybe_throw(i);
	} catch (const std::exception &) {
		sink = -1;
	}
}

KEEP void maybe_jump(int i)
{
	if (i % 2)
		longjmp(escape, 1);
	sink = i;
}

KEEP void jump_and_rest(int i)
{
	if (!setjmp(escape))
		maybe_jump(i);
	usleep(30000);
}

KEEP void *quit_thread(void *result)
{
	pthread_exit(result);
}

// Each is a jump: to the next, and then into the C library.
KEEP void nap(int us)
{
	usleep(us);
}

KEEP void relay(int us)
{
	nap(us + 1);
}

KEEP void dispatch(void (*function)(int), int argument)
{
	function(argument);
}

KEEP long choose(int i)
{
	switch (i) {
	case 0:
		return sink + 3;
	case 1:
		return sink * 7;
	case 2:
		return sink ^ 9;
	case 3:
		return sink - 11;
	case 4:
		return sink << 2;
	default:
		return 0;
	}
}

// Its first instruction is the head of its loop.
KEEP void count_down()
{
	while (--sink > 0) {
	}
}

static inline __attribute__((always_inline)) void only_inlined(int i)
{
	sink = sink * 3 + i;
}

namespace shop
{
struct Cart {
	KEEP void add(int count)
	{
		sink = count;
	}
	KEEP void add(const char *name)
	{
		sink = name[0];
	}
};
} // namespace shop

static void end_threads()
{
	for (int i = 0; i < 3; i++) {
		pthread_t thread;

		pthread_create(&thread, nullptr, quit_thread, nullptr);
		pthread_join(thread, nullptr);
	}
}

static void fork_children()
{
	for (int i = 0; i < 3; i++) {
		if (fork() == 0)
			_exit(choose(-1));
		wait(nullptr);
	}
}

static void step(const char *what, int i)
{
	shop::Cart cart;

	if (!strcmp(what, "throw"))
		catcher(i);
	else if (!strcmp(what, "longjmp"))
		jump_and_rest(i);
	else if (!strcmp(what, "tail"))
		relay(i == 4 ? 200000 : 2000);
	else if (!strcmp(what, "pointer"))
		dispatch(nap, 2000);
	else if (!strcmp(what, "switch"))
		only_inlined(choose(i));
	else if (!strcmp(what, "loop"))
		sink = 5, count_down();
	else if (!strcmp(what, "methods"))
		i < 3 ? cart.add(i) : cart.add(what);
}

int main(int argc, char **argv)
{
	const char *what = argv[argc - 1];

	if (!strcmp(what, "recurse"))
		descend(199);
	else if (!strcmp(what, "threads"))
		end_threads();
	else if (!strcmp(what, "fork"))
		fork_children();
	else if (!strcmp(what, "input"))
		while (getchar() != EOF)
			choose(1);
	for (int i = 0; i < 10; i++)
		step(what, i);
	puts("ok");
	return 0;
}
