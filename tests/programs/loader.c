/*
 * With -DLIBRARY this is a plugin. The program takes steps from its arguments:
 *   call FILE     loads the plugin, calls plugin_step() 5 times, and unloads it
 *   thread FILE   the same, in a new thread
 *   replace FILE  puts FILE.new in its place
 *   leave         ends the main thread; another calls on_byte() for each byte of input
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef LIBRARY
volatile int plugin_steps;

void plugin_step(void)
{
	plugin_steps++;
}
#else
volatile int bytes_read;

__attribute__((noipa)) void on_byte(void)
{
	bytes_read++;
}

static void *read_input(void *unused)
{
	while (getchar() != EOF)
		on_byte();
	return NULL;
}

static void *call_plugin(void *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*step)(void) = library ? (void (*)(void))dlsym(library, "plugin_step") : NULL;

	if (!step)
		exit(1);
	for (int i = 0; i < 5; i++)
		step();
	dlclose(library);
	return NULL;
}

int main(int argc, char **argv)
{
	char newer[4096];
	pthread_t thread;

	for (char **step = argv + 1; *step; step += 2) {
		if (strcmp(*step, "call") == 0) {
			call_plugin(step[1]);
		} else if (strcmp(*step, "thread") == 0) {
			pthread_create(&thread, NULL, call_plugin, step[1]);
			pthread_join(thread, NULL);
		} else if (strcmp(*step, "replace") == 0) {
			snprintf(newer, sizeof(newer), "%s.new", step[1]);
			rename(newer, step[1]);
		} else {
			pthread_create(&thread, NULL, read_input, NULL);
			pthread_exit(NULL);
		}
	}
	return 0;
}
#endif
