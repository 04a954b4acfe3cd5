/* Calls getpgid() 100 times and getsid() 30 times; with an argument, so does a child. */
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	pid_t child = argc > 1 ? fork() : 0;

	for (int i = 0; i < 100; i++)
		getpgid(0);
	for (int i = 0; i < 30; i++)
		getsid(0);
	return child > 0 && waitpid(child, NULL, 0) != child;
}
