/*
 * Fills all but the first byte of `area`, and copies `source` over that, with x86-64 string
 * instructions on lines of their own. The instruction just before the fill writes source[100].
 */
char area[16384], source[16384];

int main(void)
{
	char *to = area + 1, *from = source;
	unsigned long count = sizeof(area) - 1;

	__asm__ volatile("movb $1, source+100(%%rip)" : "+D"(to), "+c"(count) : "a"(0) : "memory");
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
	to = area + 1;
	count = sizeof(area) - 1;
	__asm__ volatile("nop" : "+D"(to), "+S"(from), "+c"(count));
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
	return 0;
}
