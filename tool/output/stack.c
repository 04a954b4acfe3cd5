#include "tool/output/stack.h"

#include <string.h>

#include "tool/model/runtime.h"

void print_stack_json(struct json *json, const char *key, const struct profile *profile,
		      uint32_t id)
{
	id_list functions = {0};

	json_array(json, key);
	if (id != NO_ID) {
		profile_stack_functions(profile, id, &functions);
		if (profile_stack(profile, id).end != PERCH_STACK_COMPLETE)
			json_string(json, NULL, TRUNCATED_FRAME_NAME);
	}
	array_for_each(function, &functions)
		json_string(json, NULL, profile->functions.items[*function].name);
	json_end_array(json);
	array_free(&functions);
}

static void print_frame(struct out *out, const struct profile *profile, const struct frame *frame,
			int indent)
{
	const struct function *function = &profile->functions.items[frame->function];

	out_spaces(out, indent);
	out_text(out, function->name);
	out_style(out, STYLE_DIM);
	out_string(out, "  ");
	if (frame->file) {
		out_text(out, basename(frame->file));
		out_printf(out, ":%u", frame->line);
	} else {
		out_text(out, profile->modules.items[function->module].name);
	}
	if (function->inlined)
		out_string(out, " (inlined)");
	out_style(out, STYLE_PLAIN);
	out_char(out, '\n');
}

/* Leaves out the first `skipped` frames of the innermost site. */
static void print_frames(struct out *out, const struct profile *profile, struct stack stack,
			 uint32_t skipped, int indent, size_t limit)
{
	size_t count = 0;

	for (size_t i = 0; i < stack.depth; i++) {
		const struct site *site = &profile->sites.items[stack.sites[i]];

		for (uint32_t frame = i ? 0 : skipped; frame < site->frame_count; frame++)
			if (++count <= limit || !limit)
				print_frame(out, profile,
					    &profile->frames.items[site->first_frame + frame],
					    indent);
	}
	if (limit && count > limit)
		out_printf(out, "%*s... %zu more\n", indent, "", count - limit);
	else if (!count || stack.end != PERCH_STACK_COMPLETE)
		out_printf(out, "%*s%s\n", indent, "", count ? TRUNCATED_FRAME_NAME : "[no stack]");
}

void print_stack_text(struct out *out, const struct profile *profile, uint32_t id, int indent,
		      size_t limit)
{
	print_frames(out, profile, id == NO_ID ? (struct stack){0} : profile_stack(profile, id), 0,
		     indent, limit);
}

void print_library_call_text(struct out *out, const struct profile *profile, uint32_t id,
			     int indent, size_t limit)
{
	struct stack stack = id == NO_ID ? (struct stack){0} : stack_from_library_call(profile, id);
	uint32_t skipped = 0;

	if (stack.depth) {
		const struct site *call = &profile->sites.items[*stack.sites];

		if (is_glibc(profile->modules.items[call->module].name))
			skipped = call->frame_count - 1;
	}
	print_frames(out, profile, stack, skipped, indent, limit);
}

const char *state_phrase(enum state state)
{
	static const char *const phrases[] = {"running", "waiting for a CPU", "blocked", "unknown"};

	return phrases[state];
}
