#include "tool/base/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"

#define FIRST_DELAY_NS (400 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)

static uint64_t next_draw_ns;
static bool shown;

void progress_show(const char *activity, uint64_t done, uint64_t total)
{
	uint64_t now = monotonic_ns();

	if (!next_draw_ns)
		next_draw_ns = isatty(STDERR_FILENO) ? now + FIRST_DELAY_NS : UINT64_MAX;
	if (now < next_draw_ns)
		return;
	next_draw_ns = now + REDRAW_NS;
	shown = true;
	if (total)
		fprintf(stderr, "\r\033[K%s: %.0f%%", activity,
			100.0 * (double)MIN(done, total) / (double)total);
	else
		fprintf(stderr, "\r\033[K%s...", activity);
}

void progress_clear(void)
{
	if (shown)
		fputs("\r\033[K", stderr);
	shown = false;
}

void progress_disable(void)
{
	progress_clear();
	next_draw_ns = UINT64_MAX;
}
