// Spends its time in two methods, one of them without linkage, both inlined into a template.
static volatile unsigned long sink;

namespace shapes
{
namespace
{
struct Circle {
	__attribute__((always_inline)) void spin()
	{
		for (int i = 0; i < 100000; i++)
			sink = sink * 3 + 1;
	}
};
} // namespace

template <typename T> struct Box {
	__attribute__((always_inline)) void shake(T count)
	{
		for (T i = 0; i < count; i++)
			sink = sink * 5 + 1;
	}
};

template <typename T> __attribute__((noipa)) void work(T count)
{
	Circle().spin();
	Box<T>().shake(count);
}
} // namespace shapes

int main(int argc, char **argv)
{
	for (int rounds = 0; rounds < 500; rounds++)
		shapes::work(100000L * argc);
}
