/* Something to profile: it sorts, hashes and counts primes, with no frame pointers. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define COUNT 400000

static uint32_t numbers[COUNT];

static int compare_numbers(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

static NOINLINE void scramble(uint32_t seed)
{
	for (size_t i = 0; i < COUNT; i++)
		for (int round = 0; round < 40; round++)
			numbers[i] = seed = (seed ^ seed >> 15) * 2246822519U + 1;
}

static NOINLINE uint32_t find_median(void)
{
	qsort(numbers, COUNT, sizeof(*numbers), compare_numbers);
	return numbers[COUNT / 2];
}

static NOINLINE unsigned count_primes(uint32_t limit)
{
	unsigned count = 0;

	for (uint32_t candidate = 2; candidate < limit; candidate++) {
		uint32_t divisor = 2;

		while (divisor * divisor <= candidate && candidate % divisor)
			divisor++;
		count += divisor * divisor > candidate;
	}
	return count;
}

int main(void)
{
	unsigned primes = 0;

	for (uint32_t round = 1; round <= 10; round++) {
		scramble(round);
		primes += count_primes(COUNT + find_median() % COUNT);
	}
	printf("counted %u primes\n", primes);
	return 0;
}
