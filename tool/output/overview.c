#include "tool/output/overview.h"

#include "tool/base/fatal.h"
#include "tool/model/overview.h"
#include "tool/output/stack.h"

#define CALLED_BY " < "

enum { FIGURE_COLUMNS = 19, PLACE_INDENT = 2 };

/* Where a thread waits for a CPU is mostly chance, and says little. */
static const size_t place_limits[] = {
	[STATE_RUNNING] = 8, [STATE_RUNQUEUE] = 2, [STATE_BLOCKED] = 8, [STATE_UNKNOWN] = 0};

static void print_figures(struct out *out, const struct thread_group *group, uint64_t ns)
{
	out_printf(out, "%7s  %8s  ", percent_text(share_of(ns, group->ns)).text,
		   duration_text(ns).text);
}

/* On a terminal, what would wrap is left out; the first caller never is. */
static bool fits(const struct out *out, int *column, const char *name)
{
	*column += text_width(name) + (int)strlen(CALLED_BY);
	return !out->columns || *column <= out->columns;
}

static void print_place(struct out *out, const struct place *place)
{
	int column = FIGURE_COLUMNS + PLACE_INDENT - (int)strlen(CALLED_BY);

	out_spaces(out, PLACE_INDENT);
	if (!place->names[0])
		out_string(out, "[no stack]");
	for (size_t i = 0; i < PLACE_NAMES && place->names[i]; i++) {
		if (!fits(out, &column, place->names[i]) && i > 1)
			break;
		out_style(out, STYLE_DIM);
		out_string(out, i ? CALLED_BY : "");
		out_style(out, STYLE_PLAIN);
		out_text(out, place->names[i]);
	}
	if (place->kernel_function && fits(out, &column, place->kernel_function)) {
		out_style(out, STYLE_DIM);
		out_string(out, " (");
		out_text(out, place->kernel_function);
		out_char(out, ')');
		out_style(out, STYLE_PLAIN);
	}
	out_char(out, '\n');
}

static void print_title(struct out *out, const struct thread_group *group)
{
	const char *comm = group->comm ?: "[unknown]";
	char *name = must(strndup(comm, group->names_differ ? group->stem_size : strlen(comm)));

	out_style(out, STYLE_BOLD);
	out_text(out, name);
	out_string(out, group->names_differ ? "*" : "");
	out_style(out, STYLE_PLAIN);
	out_printf(out, ": %s", duration_text(group->ns).text);
	if (group->thread_count > 1)
		out_printf(out, " in %s threads", count_text(group->thread_count).text);
	out_char(out, '\n');
	free(name);
}

static void print_places(struct out *out, const struct thread_group *group,
			 const struct state_time *time, double min_share)
{
	for (size_t i = 0; i < MIN(time->places.count, place_limits[time->state]); i++) {
		const struct place *place = &time->places.items[i];
		/* A state that matters gets its first place, however thinly its time is spread. */
		uint64_t ns = i ? place->ns : time->ns;

		if ((double)ns < min_share * (double)group->ns)
			break;
		print_figures(out, group, place->ns);
		print_place(out, place);
	}
}

static void print_group(struct out *out, const struct thread_group *group, double min_share)
{
	static const enum style styles[] = {STYLE_GOOD, STYLE_WARM, STYLE_HOT, STYLE_DIM};

	print_title(out, group);
	for (size_t i = 0; i < COUNT_OF(group->states) && group->states[i].ns; i++) {
		const struct state_time *time = &group->states[i];

		out_style(out, styles[time->state]);
		print_figures(out, group, time->ns);
		out_string(out, state_phrase(time->state));
		out_style(out, STYLE_PLAIN);
		out_char(out, '\n');
		print_places(out, group, time, min_share);
	}
	out_char(out, '\n');
}

void print_overview_text(struct out *out, const struct profile *profile,
			 const struct selection *selection, const struct report_layout *layout)
{
	overview groups = make_overview(profile, selection);
	size_t shown = MIN(groups.count, layout->row_limit ?: SIZE_MAX);

	for (size_t i = 0; i < shown; i++)
		print_group(out, &groups.items[i], layout->min_share);
	if (shown < groups.count)
		out_printf(out, "... and %s more that ran less; 'perch report' has them all\n",
			   count_text(groups.count - shown).text);
	out_string(out, "These are the main places; a < b is in a, called by b. --tree callees has "
			"whole stacks.\n");
	overview_free(&groups);
}
