/* The -F option of `perch script`. */
#ifndef TOOL_CLI_FIELDS_H
#define TOOL_CLI_FIELDS_H

#include "tool/cli/command.h"
#include "tool/output/script.h"

enum event_class {
	CLASS_HARDWARE,
	CLASS_SOFTWARE,
	CLASS_TRACE,
	CLASS_RAW,
	CLASS_BREAKPOINT,
	CLASS_COUNT
};

struct field_choice {
	bool replaces_defaults;
	field_set added, removed;
};

struct field_choices {
	struct field_choice classes[CLASS_COUNT];
	bool for_json;
};

/* Each word is "[CLASS:]NAME,..." or "[CLASS:]+NAME,-NAME,...". Dies if one is bad. */
struct field_choices parse_fields(const string_list *words, bool for_json);

/* The fields that were chosen for an event, among those that its samples have. */
field_set fields_for(const struct field_choices *choices, const struct perf_event_attr *attr);

/* Warns of those that were asked for by name, and that no event of the session has. */
void warn_of_absent_fields(const struct field_choices *choices,
			   const struct perch_session *session);

#endif
