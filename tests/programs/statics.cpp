// Static variables within functions. Each comment has the number of writes.
#define KEEP __attribute__((noipa))

static void write_times(volatile int &variable, int times)
{
	for (int i = 0; i < times; i++)
		variable = i;
}

KEEP static int first_value()
{
	return 1;
}

namespace shop
{
struct Cart {
	KEEP void add(int) const
	{
		static volatile int counter; // 1
		write_times(counter, 1);
	}
	KEEP void add(const char *, int) const
	{
		static volatile int counter; // 2
		write_times(counter, 2);
	}
};

template <class Item> KEEP void weigh(Item)
{
	static volatile int counter; // 3
	write_times(counter, 3);
}

KEEP void open()
{
	static volatile int guarded = first_value(); // 4
	write_times(guarded, 3);
}
} // namespace shop

int main()
{
	static volatile int counter; // 5

	write_times(counter, 5);
	shop::Cart().add(1);
	shop::Cart().add("a", 1);
	shop::weigh('a');
	shop::open();
	return 0;
}
