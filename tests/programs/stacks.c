/*
 * Stacks that are hard to unwind, and whose frames are known. `stacks CASE [MS]` spends its time
 * in spin(), under the functions that the case's comment lists.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
/* After a call, keeps it from becoming a jump. */
#define RETURN_HERE() __asm__ volatile("" ::: "memory")
#define ESCAPE(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")

static long budget_ms = 200;

static long used_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define UNTIL_BUDGET_IS_SPENT for (long end = used_ms() + budget_ms; used_ms() < end;)

FRAME static void spin(void)
{
	UNTIL_BUDGET_IS_SPENT
	for (volatile int i = 0; i < 200000; i++)
		;
}

FRAME static void descend(int levels, size_t bytes)
{
	char *room = alloca(bytes);

	memset(room, 0, bytes);
	ESCAPE(room);
	if (levels > 1)
		descend(levels - 1, bytes);
	else
		spin();
	RETURN_HERE();
}

FRAME static void recurse(int levels)
{
	if (levels > 1)
		recurse(levels - 1);
	else
		spin();
	RETURN_HERE();
}

/* deep, then recurse 600 times. */
FRAME static void deep(void)
{
	recurse(600);
	RETURN_HERE();
}

/* wide, then descend 60 times: far more than any copy holds. */
FRAME static void wide(void)
{
	spin();
	descend(60, 4096);
	RETURN_HERE();
}

FRAME static void under_buffer(void (*work)(void))
{
	char buffer[256 * 1024];

	ESCAPE(buffer);
	work();
	RETURN_HERE();
}

FRAME static void left_work(void)
{
	spin();
	RETURN_HERE();
}

FRAME static void right_work(void)
{
	spin();
	RETURN_HERE();
}

FRAME static void left(void)
{
	under_buffer(left_work);
	RETURN_HERE();
}

FRAME static void right(void)
{
	under_buffer(right_work);
	RETURN_HERE();
}

/* twins, left, under_buffer, left_work; and the same for right, at the same stack addresses. */
FRAME static void twins(void)
{
	left();
	right();
	RETURN_HERE();
}

static volatile sig_atomic_t handled;

FRAME static void handler(int number)
{
	spin();
	handled = number;
}

FRAME static void interrupted(void)
{
	while (!handled)
		;
}

/* signals, interrupted, a trampoline, handler. */
FRAME static void signals(void)
{
	signal(SIGALRM, handler);
	ualarm(20000, 0);
	interrupted();
	RETURN_HERE();
}

FRAME static void aligned_and_variable(size_t size)
{
	_Alignas(64) char aligned[64];

	ESCAPE(aligned);
	ESCAPE(alloca(size));
	spin();
	RETURN_HERE();
}

/* realigned, aligned_and_variable. */
FRAME static void realigned(void)
{
	aligned_and_variable(100);
	RETURN_HERE();
}

/* Does not spin: library, then the PLT, the C library and the vDSO. */
FRAME static void library(void)
{
	struct timespec now;

	UNTIL_BUDGET_IS_SPENT
	for (int i = 0; i < 2000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static void *worker(void *work)
{
	if (work)
		spin();
	return NULL;
}

/* worker, on a thread of its own. */
FRAME static void threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, &thread);
	pthread_join(thread, NULL);
}

FRAME static void fiber_main(void)
{
	spin();
	RETURN_HERE();
}

/* fiber_main, on a stack of its own. */
FRAME static void fiber(void)
{
	static char stack[64 * 1024];
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	there.uc_link = &here;
	makecontext(&there, fiber_main, 0);
	swapcontext(&here, &there);
}

/* generated, code that keeps a frame pointer and has no CFI, left_work. */
FRAME static void generated(void)
{
#ifdef __aarch64__
	/* stp x29, x30, [sp, #-32]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #32; ret */
	static const unsigned code[] = {0xa9be7bfd, 0x910003fd, 0xd63f0000, 0xa8c27bfd, 0xd65f03c0};
#else
	/* push %rbp; mov %rsp,%rbp; sub $16,%rsp; call *%rdi; leave; ret */
	static const char code[] = "\x55\x48\x89\xe5\x48\x83\xec\x10\xff\xd7\xc9\xc3";
#endif
	char *memory = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(memory, code, sizeof(code));
	__builtin___clear_cache(memory, memory + sizeof(code));
	((void (*)(void (*)(void)))memory)(left_work);
	RETURN_HERE();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{"deep", deep},	      {"wide", wide},		{"twins", twins},
		{"signals", signals}, {"realigned", realigned}, {"library", library},
		{"threads", threads}, {"fiber", fiber},		{"generated", generated},
	};

	if (argc > 2)
		budget_ms = atol(argv[2]);
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
