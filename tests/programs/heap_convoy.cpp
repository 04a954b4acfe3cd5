// The convoy of convoy.c, on a std::mutex on the heap: Store::slow_compact keeps three workers
// waiting in Store::handle_request, while a pool idles. Prints the nanoseconds that they waited.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

using namespace std::chrono;

struct Store {
	std::mutex mutex;
	std::atomic<long> waited_ns{0}, operations{0};

	__attribute__((noinline)) void slow_compact()
	{
		{
			std::lock_guard<std::mutex> guard(mutex);
			std::this_thread::sleep_for(milliseconds(10));
		}
		operations++;
	}

	__attribute__((noinline)) void handle_request()
	{
		auto start = steady_clock::now();
		{
			std::lock_guard<std::mutex> guard(mutex);
			waited_ns += nanoseconds(steady_clock::now() - start).count();
		}
		operations++;
	}
};

int main()
{
	auto store = std::make_unique<Store>();
	std::vector<std::thread> threads;
	std::condition_variable pool_wakeup;
	std::mutex pool_mutex;
	std::atomic<bool> stop{false};

	for (int i = 0; i < 3; i++) {
		threads.emplace_back([&] {
			for (; !stop; std::this_thread::sleep_for(microseconds(100)))
				store->handle_request();
		});
		threads.emplace_back([&] {
			std::unique_lock<std::mutex> guard(pool_mutex);
			pool_wakeup.wait(guard, [&] { return stop.load(); });
		});
	}
	for (int i = 0; i < 60; i++) {
		store->slow_compact();
		std::this_thread::sleep_for(milliseconds(2));
	}
	{
		std::lock_guard<std::mutex> guard(pool_mutex);
		stop = true;
	}
	pool_wakeup.notify_all();
	for (auto &thread : threads)
		thread.join();
	std::printf("{\"wait_ns\": %ld}\n", store->waited_ns.load());
}
