// Functions whose symbols are not what their callers write. Each comment has the number of calls.
#include <string>

#define KEEP __attribute__((noipa))

static volatile long sink;

namespace outer
{
namespace
{
KEEP std::string label() // 3
{
	return "x";
}
} // namespace

KEEP void show(const std::string &text) // 3
{
	sink = text[0];
}

KEEP void show(const char *text, int at) // 1
{
	sink = text[at];
}

template <class Item> struct Box {
	KEEP void put(Item item) // 1 of int, 2 of char
	{
		sink = item + sizeof(item);
	}
	KEEP bool operator<(Item item) const // 1
	{
		return sink < item;
	}
};

KEEP void usleep(int) // never
{
	sink = 0;
}
} // namespace outer

// 5, of which 3 are of a copy, named as gcc names one that it has specialised.
extern "C" KEEP void scale(int factor)
{
	sink = sink * factor;
}

KEEP static void scale_by_two() __asm__("scale.constprop.0");
static void scale_by_two()
{
	sink = sink * 2;
}

// 1, whose body is in a part of its own.
KEEP static void rest_of_split() __asm__("split.part.0");
static void rest_of_split()
{
	sink = 1;
}

extern "C" KEEP void split()
{
	rest_of_split();
}

int main()
{
	outer::Box<int> numbers;
	outer::Box<char> letters;

	for (int i = 0; i < 3; i++) {
		outer::show(outer::label());
		scale_by_two();
	}
	for (int i = 0; i < 2; i++) {
		letters.put('a');
		scale(i);
	}
	outer::show("a", 0);
	numbers.put(1);
	sink = numbers < 1;
	split();
	return 0;
}
