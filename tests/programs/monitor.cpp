// Waits on conditions as HotSpot does: once to enter a synchronized block, and once for work.
#include <chrono>
#include <condition_variable>
#include <mutex>

static std::mutex mutex;
static std::condition_variable entry, work;

struct ObjectMonitor {
	static void EnterI();
	static void wait();
};

static void park(std::condition_variable &condition)
{
	std::unique_lock<std::mutex> lock(mutex);

	condition.wait_for(lock, std::chrono::milliseconds(100), [] { return false; });
}

void ObjectMonitor::EnterI()
{
	park(entry);
}

void ObjectMonitor::wait()
{
	park(work);
}

int main()
{
	ObjectMonitor::EnterI();
	ObjectMonitor::wait();
}
