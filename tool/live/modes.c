#include "tool/live/modes.h"

#include "tool/base/fatal.h"

#define FIELD(name) offsetof(struct mode_options, name)

const struct option_spec mode_option_specs[] = {
	{0, "all-user", NULL, OPTION_FLAG, FIELD(all_user), "only user code, as :u on each event"},
	{0, "all-kernel", NULL, OPTION_FLAG, FIELD(all_kernel),
	 "only kernel code, as :k on each event"},
	{0},
};

void add_events_in_mode(struct buffer *text, const char *events, const struct mode_options *mode)
{
	const char *modifier = mode->all_user ? ":u" : mode->all_kernel ? ":k" : "";

	if (mode->all_user && mode->all_kernel)
		die_usage("--all-user and --all-kernel exclude each other; for both, give neither");
	if (*modifier && strpbrk(events, ":/"))
		die_usage("%s is for plain event names, not '%s'; give each event the modifier %s",
			  mode->all_user ? "--all-user" : "--all-kernel", events, modifier + 1);
	while (*events) {
		int name = (int)strcspn(events, ",}");
		int gap = (int)strspn(events + name, ",} ");

		buffer_printf(text, "%.*s%s%.*s", name, events, name ? modifier : "", gap,
			      events + name);
		events += name + gap;
	}
	must(!text->failed);
}
