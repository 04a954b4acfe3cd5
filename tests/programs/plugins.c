/* Loads each library in turn, runs its main(), unloads and deletes it. Prints its address. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define RECORDER_LAG_US 200000 /* on a busy machine */

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void *entry = library ? dlsym(library, "main") : NULL;

		if (!entry)
			return 1;
		((int (*)(int, char **))entry)(1, argv);
		printf("%p\n", entry);
		usleep(RECORDER_LAG_US);
		dlclose(library);
		unlink(argv[i]);
	}
	return 0;
}
