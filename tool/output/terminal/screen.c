#include "tool/output/terminal/screen.h"

#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "tool/base/fatal.h"
#include "tool/base/text.h"

#define ESCAPE_DELAY_MS 50
#define CONTROL(letter) ((letter)&0x1f)

/* There is one terminal, and signal handlers must reach it. */
static struct {
	FILE *output, *input;
	SCREEN *screen;
	bool has_colour, inverted;
	struct termios modes;
	char farewell[128]; /* undoes what curses has set */
	volatile sig_atomic_t is_open;
	int column;
} terminal;

static FILE *copy_stream(int fd, const char *mode)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	return copy < 0 ? NULL : fdopen(copy, mode);
}

static bool read_capabilities(void)
{
	static const char *const undoers[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
	size_t size = 0;
	bool is_capable;
	int status;

	if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
		return false;
	is_capable = tigetstr("cup");
	for (size_t i = 0; i < COUNT_OF(undoers); i++) {
		const char *code = tigetstr(undoers[i]);
		size_t length = code ? strcspn(code, "$") : 0; /* without any padding */

		if (length && size + length < sizeof(terminal.farewell)) {
			memcpy(terminal.farewell + size, code, length);
			size += length;
		}
	}
	del_curterm(cur_term);
	return is_capable;
}

bool screen_is_usable(const char **reason)
{
	if (terminal.input)
		return true;
	if (!isatty(STDOUT_FILENO))
		*reason = "the output is not a terminal";
	else if (!read_capabilities())
		*reason = "TERM names no known terminal that can move its cursor";
	else if (!(terminal.output = copy_stream(STDOUT_FILENO, "w")) ||
		 !(terminal.input = isatty(STDIN_FILENO) ? copy_stream(STDIN_FILENO, "r")
							 : fopen("/dev/tty", "re")))
		*reason = "the keyboard cannot be opened";
	else
		return true;
	return false;
}

/* Curses is not safe to call here. */
static void on_fatal_signal(int number)
{
	int fd = fileno(terminal.output);

	if (terminal.is_open && write(fd, terminal.farewell, strlen(terminal.farewell)) >= 0)
		tcsetattr(fd, TCSAFLUSH, &terminal.modes);
	raise(number);
}

/* Before curses starts, which would turn some of them into an exit status of 1. */
static void catch_fatal_signals(void)
{
	static const int numbers[] = {SIGHUP,  SIGINT,	SIGQUIT, SIGILL,  SIGABRT,
				      SIGBUS,  SIGFPE,	SIGSEGV, SIGPIPE, SIGALRM,
				      SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
	struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND}, old;

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
}

static void choose_colours(void)
{
	const char *no_colour = getenv("NO_COLOR");

	terminal.has_colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
			      use_default_colors() == OK;
	if (!terminal.has_colour)
		return;
	init_pair(STYLE_HOT, COLOR_RED, -1);
	init_pair(STYLE_WARM, COLOR_YELLOW, -1);
	init_pair(STYLE_GOOD, COLOR_CYAN, -1);
}

void screen_open(void)
{
	setlocale(LC_CTYPE, "");
	tcgetattr(fileno(terminal.output), &terminal.modes);
	catch_fatal_signals();
	terminal.is_open = true;
	terminal.screen = newterm(NULL, terminal.output, terminal.input);
	if (!terminal.screen)
		die("cannot set up the terminal; check TERM");
	atexit(screen_close);
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	typeahead(-1);
	curs_set(0);
	choose_colours();
}

void screen_close(void)
{
	if (!terminal.is_open)
		return;
	endwin();
	terminal.is_open = false;
	delscreen(terminal.screen);
	fclose(terminal.output);
	fclose(terminal.input);
}

int screen_rows(void)
{
	return LINES;
}

int screen_columns(void)
{
	return COLS;
}

static int translate_key(int key)
{
	static const int translations[][2] = {
		{KEY_UP, PRESS_UP},	    {KEY_DOWN, PRESS_DOWN},
		{KEY_LEFT, PRESS_LEFT},	    {KEY_RIGHT, PRESS_RIGHT},
		{KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
		{KEY_HOME, PRESS_HOME},	    {KEY_END, PRESS_END},
		{KEY_ENTER, PRESS_ENTER},   {KEY_BACKSPACE, PRESS_BACKSPACE},
		{'\b', PRESS_BACKSPACE},    {ERR, PRESS_NOTHING},
	};

	for (size_t i = 0; i < COUNT_OF(translations); i++)
		if (key == translations[i][0])
			return translations[i][1];
	if (key == CONTROL('L'))
		clearok(stdscr, true);
	return key > UINT8_MAX ? PRESS_REDRAW : key;
}

int screen_key(bool wait)
{
	struct pollfd keyboard = {fileno(terminal.input), POLLIN};
	int key;

	nodelay(stdscr, !wait);
	key = translate_key(getch());
	if (key == PRESS_NOTHING && poll(&keyboard, 1, 0) > 0 && keyboard.revents & ~POLLIN)
		return PRESS_HANGUP;
	return key;
}

void screen_erase(void)
{
	erase();
}

void screen_row(int row, bool inverted)
{
	/* On a screen too small to have the row, nothing fits. */
	terminal.column = move(row, 0) == OK ? 0 : COLS;
	terminal.inverted = inverted;
	if (!terminal.column)
		hline(' ' | (inverted ? A_REVERSE : A_NORMAL), COLS);
}

static attr_t attributes_of(enum style style)
{
	if (terminal.inverted)
		return A_REVERSE | (style == STYLE_BOLD ? A_BOLD : A_NORMAL);
	if (style == STYLE_PLAIN || style == STYLE_DIM)
		return style == STYLE_DIM ? A_DIM : A_NORMAL;
	if (style != STYLE_BOLD && terminal.has_colour)
		return COLOR_PAIR(style);
	return style == STYLE_BOLD || style == STYLE_HOT ? A_BOLD : A_NORMAL;
}

/* Text that is valid and printable, of which the locale may yet be unable to show some. */
static void put_escaped(const char *text, int end_column)
{
	while (*text) {
		uint32_t character;
		size_t size = text_decode(text, &character);
		int width = wcwidth((wchar_t)character);
		wchar_t shown = width < 0 ? L'?' : (wchar_t)character;

		width = width < 0 ? 1 : width;
		if (terminal.column + width > end_column)
			break;
		addnwstr(&shown, 1);
		terminal.column += width;
		text += size;
	}
}

static void put_spaces(int end_column)
{
	for (; terminal.column < MIN(end_column, COLS); terminal.column++)
		addch(' ');
}

static void put_text(enum style style, const char *text, int end_column)
{
	struct buffer escaped = {0};

	attrset(attributes_of(style));
	text_escape(&escaped, text);
	put_escaped((const char *)escaped.bytes, MIN(end_column, COLS));
	buffer_free(&escaped);
}

void screen_text(enum style style, const char *text)
{
	put_text(style, text, COLS);
}

void screen_field(enum style style, int width, const char *text)
{
	int end_column = terminal.column + abs(width);

	attrset(attributes_of(style));
	if (width < 0)
		put_spaces(end_column - text_width(text));
	put_text(style, text, end_column);
	put_spaces(end_column);
}

void screen_show(void)
{
	attrset(A_NORMAL);
	refresh();
}
