#include "tool/output/terminal/scroll.h"

#include "tool/output/terminal/screen.h"

bool scroll_by_key(struct scroll *scroll, int key, size_t count, int height)
{
	size_t page = MAX(height, 1);

	if (key == PRESS_UP || key == 'k')
		scroll->cursor -= MIN(scroll->cursor, 1);
	else if (key == PRESS_DOWN || key == 'j')
		scroll->cursor++;
	else if (key == PRESS_PAGE_UP)
		scroll->cursor -= MIN(scroll->cursor, page);
	else if (key == PRESS_PAGE_DOWN)
		scroll->cursor += page;
	else if (key == PRESS_HOME || key == 'g')
		scroll->cursor = 0;
	else if (key == PRESS_END || key == 'G')
		scroll->cursor = count;
	else
		return false;
	scroll_settle(scroll, count, height);
	return true;
}

void scroll_settle(struct scroll *scroll, size_t count, int height)
{
	size_t page = MAX(height, 1);

	scroll->cursor = count ? MIN(scroll->cursor, count - 1) : 0;
	scroll->top = MIN(scroll->top, MIN(scroll->cursor, count - MIN(count, page)));
	if (scroll->cursor >= scroll->top + page)
		scroll->top = scroll->cursor - page + 1;
}
