// rewrite() holds a lock longest, in three calls a round, and jumps to the unlock as it returns.
// audit() holds it longer than any one of those calls. main() only waits at a latch.
#include <atomic>
#include <latch>
#include <mutex>
#include <thread>
#include <unistd.h>

static std::mutex store_lock;
static std::latch finished(2);
static std::atomic<bool> done;

[[gnu::noipa]] static void rewrite()
{
	std::lock_guard guard(store_lock);

	usleep(20000);
}

[[gnu::noipa]] static void audit()
{
	std::lock_guard guard(store_lock);

	usleep(30000);
}

static void maintain()
{
	for (int round = 0; round < 4; round++) {
		rewrite();
		usleep(2000);
		rewrite();
		usleep(2000);
		rewrite();
		usleep(2000);
		audit();
		usleep(2000);
	}
	done = true;
	finished.count_down();
}

static void serve()
{
	while (!done) {
		store_lock.lock();
		store_lock.unlock();
		usleep(500);
	}
	finished.count_down();
}

int main()
{
	std::jthread maintainer(maintain), server(serve);

	finished.wait();
}
