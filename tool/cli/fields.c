#include "tool/cli/fields.h"

#include <linux/perf_event.h>

#include "common/spelling.h"
#include "tool/base/fatal.h"
#include "tool/cli/value.h"

#define CLASSES "hw|sw|trace|raw|break" /* as in enum event_class */
#define HEADING (SHOW(COMM) | SHOW(TID) | SHOW(CPU) | SHOW(TIME) | SHOW(EVENT))
#define PLACE (SHOW(IP) | SHOW(SYM) | SHOW(SYMOFF) | SHOW(DSO))
#define BULKY \
	(SHOW(SRCLINE) | SHOW(IREGS) | SHOW(UREGS) | SHOW(BRSTACKSYM) | SHOW(TOD) | SHOW(MISC))

static field_set find_field(const char *name)
{
	struct spelling spelling = {.typed = name};
	struct buffer all = {0};

	for (size_t i = 0; i < SCRIPT_FIELD_COUNT; i++)
		if (strcmp(name, script_field_specs[i].name) == 0)
			return (field_set)1 << i;
	for (size_t i = 0; i < SCRIPT_FIELD_COUNT; i++) {
		spelling_consider(&spelling, script_field_specs[i].name);
		buffer_printf(&all, "%s%s", i ? ", " : "", script_field_specs[i].name);
	}
	if (*spelling.best)
		die_usage("-F has no field '%s'; did you mean '%s'?", name, spelling.best);
	die_usage("-F has no field '%s'; choose among %s", name, (char *)all.bytes);
}

static void choose(struct field_choice *choice, const char *list)
{
	char *copy = must(strdup(list)), *rest = copy;

	if (*list != '+' && *list != '-')
		*choice = (struct field_choice){.replaces_defaults = true};
	for (const char *item; (item = strtok_r(NULL, ", ", &rest));) {
		field_set field = find_field(item + (*item == '+' || *item == '-'));

		choice->added = *item == '-' ? choice->added & ~field : choice->added | field;
		choice->removed = *item == '-' ? choice->removed | field : choice->removed & ~field;
	}
	free(copy);
}

struct field_choices parse_fields(const string_list *words, bool for_json)
{
	struct field_choices choices = {.for_json = for_json};

	array_for_each(word, words) {
		const char *colon = strchr(*word, ':');
		char *class = colon ? must(strndup(*word, (size_t)(colon - *word))) : NULL;

		if (class)
			choose(&choices.classes[parse_choice("-F", class, CLASSES)], colon + 1);
		else
			for (size_t i = 0; i < CLASS_COUNT; i++)
				choose(&choices.classes[i], *word);
		free(class);
	}
	return choices;
}

static enum event_class class_of(const struct perf_event_attr *attr)
{
	switch (attr->type) {
	case PERF_TYPE_SOFTWARE:
		return CLASS_SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return CLASS_TRACE;
	case PERF_TYPE_RAW:
		return CLASS_RAW;
	case PERF_TYPE_BREAKPOINT:
		return CLASS_BREAKPOINT;
	default:
		return CLASS_HARDWARE;
	}
}

static field_set default_fields(const struct perf_event_attr *attr, bool for_json)
{
	bool has_stacks = attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);

	if (for_json)
		return ~BULKY;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return HEADING | SHOW(TRACE) | (has_stacks ? PLACE : 0);
	return HEADING | SHOW(PERIOD) | PLACE |
	       (attr->type == PERF_TYPE_BREAKPOINT ? SHOW(ADDR) : 0);
}

static field_set recorded_fields(const struct perf_event_attr *attr)
{
	field_set fields = 0;

	for (size_t i = 0; i < SCRIPT_FIELD_COUNT; i++)
		if (!script_field_specs[i].needs || attr->sample_type & script_field_specs[i].needs)
			fields |= (field_set)1 << i;
	return fields;
}

field_set fields_for(const struct field_choices *choices, const struct perf_event_attr *attr)
{
	const struct field_choice *choice = &choices->classes[class_of(attr)];
	field_set fields = choice->replaces_defaults ? 0 : default_fields(attr, choices->for_json);

	/* The rest of a frame goes with its address. */
	if (choice->removed & SHOW(IP) && !choices->for_json)
		fields &= ~PLACE;
	return (fields | choice->added) & ~choice->removed & recorded_fields(attr);
}

void warn_of_absent_fields(const struct field_choices *choices, const struct perch_session *session)
{
	field_set asked = 0, recorded = 0;
	const struct perch_event *event;

	for (size_t i = 0; (event = perch_session_event(session, i)); i++) {
		asked |= choices->classes[class_of(perch_event_attr(event))].added;
		recorded |= recorded_fields(perch_event_attr(event));
	}
	for (size_t i = 0; i < SCRIPT_FIELD_COUNT; i++)
		if ((asked & ~recorded) >> i & 1)
			warn_user("the field '%s' was not recorded, and is left out",
				  script_field_specs[i].name);
}
