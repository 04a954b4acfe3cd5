#include "tool/probe/functions.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "common/interner.h"
#include "common/prefix.h"
#include "tool/base/fatal.h"
#include "tool/base/text.h"
#include "tool/probe/names.h"

#define KALLSYMS_PATH "/proc/kallsyms"

bool is_kernel_name(struct scoped_name name)
{
	return name.scope && strcmp(name.scope, "kernel") == 0;
}

static void check_limit(const char *pattern, size_t matched, size_t chosen, size_t limit)
{
	if (matched + chosen > limit)
		die_usage("'%s' matches %s functions, and so many probes would slow the target "
			  "badly (the limit is %zu in all); narrow it, or allow it with "
			  "--max-functions %zu",
			  pattern, count_text(matched).text, limit, matched + chosen);
}

static size_t chosen_count(const struct function_choice *choice)
{
	return choice->user.count + choice->kernel.count;
}

/* Each name once, with its terminator. */
static struct interner find_kernel_functions(const char *pattern)
{
	FILE *file = fopen(KALLSYMS_PATH, "re");
	struct interner names = {0};
	char type, name[512];

	while (file && fscanf(file, "%*s %c %511s%*[^\n]", &type, name) == 2)
		if (strchr("tTwW", type) && fnmatch(pattern, name, 0) == 0 && !is_fragment(name) &&
		    !has_prefix(name, "__pfx_"))
			must(intern_string(&names, name));
	if (file)
		fclose(file);
	return names;
}

static bool has_kernel_function(const struct function_choice *choice, const char *name)
{
	array_for_each(known, &choice->kernel)
		if (strcmp(*known, name) == 0)
			return true;
	return false;
}

static void choose_in_kernel(struct function_choice *choice, struct arena *arena,
			     const char *pattern, size_t limit)
{
	struct interner names = find_kernel_functions(pattern);

	if (!interner_count(&names))
		die("the kernel has no function '%s', or has it only inlined; %s lists them",
		    pattern, KALLSYMS_PATH);
	check_limit(pattern, interner_count(&names), chosen_count(choice), limit);
	for (uint32_t i = 0; i < interner_count(&names); i++)
		if (!has_kernel_function(choice, interner_key(&names, i)))
			must(array_push(&choice->kernel,
					must(arena_strdup(arena, interner_key(&names, i)))));
	interner_free(&names);
}

static _Noreturn void die_ifunc(const char *name)
{
	die("'%s' is an ifunc: its code is chosen at load time; trace the variant that a "
	    "profile shows, or a glob such as '__%s_*'",
	    name, name);
}

static _Noreturn void die_untraceable(const struct image *image, struct scoped_name name)
{
	match_list others = image_search(image, name, ~KIND(FUNCTION));
	struct interner in_kernel;

	/* Behind a wrapper, what the C library has by that name is seldom what is meant. */
	if (others.count && !name.scope && !others.items[0].file->is_program &&
	    !others.items[0].file->is_expected &&
	    others.items[0].symbol->kind != PERCH_SYMBOL_INDIRECT_FUNCTION)
		die("there is no function '%s' in the program, and %s has it only %s; for one that "
		    "is loaded or run later, write FILE:NAME",
		    name.name, basename(others.items[0].file->path),
		    others.items[0].symbol->kind == PERCH_SYMBOL_INLINED ? "inlined"
									 : "as a variable");
	if (others.count && others.items[0].symbol->kind == PERCH_SYMBOL_INLINED)
		die("'%s' exists only inlined in its callers, so it is never called; trace a "
		    "caller, or build it with __attribute__((noinline))",
		    name.name);
	if (others.count && others.items[0].symbol->kind == PERCH_SYMBOL_INDIRECT_FUNCTION)
		die_ifunc(others.items[0].symbol->name);
	if (others.count)
		die("'%s' is not a function; perch watch shows who uses a variable", name.name);
	in_kernel = find_kernel_functions(name.name);
	if (interner_count(&in_kernel))
		die("there is no function '%s' in the program or its libraries; for the kernel's, "
		    "write kernel:%s",
		    name.name, name.name);
	die_not_in_image(image, name, KIND(FUNCTION), "function");
}

static bool have_one_origin(const struct match *a, const struct match *b)
{
	size_t length = original_length(a->symbol->linkage_name);

	return a->file == b->file && length == original_length(b->symbol->linkage_name) &&
	       strncmp(a->symbol->linkage_name, b->symbol->linkage_name, length) == 0 &&
	       (!a->symbol->file || !b->symbol->file ||
		strcmp(a->symbol->file, b->symbol->file) == 0);
}

static bool is_copy(const struct match *match)
{
	const char *name = match->symbol->linkage_name;

	return name[original_length(name)] && !is_split_part(name);
}

bool are_one_function(const struct match *a, const struct match *b)
{
	return (is_copy(a) || is_copy(b)) && !is_split_part(a->symbol->linkage_name) &&
	       !is_split_part(b->symbol->linkage_name) && have_one_origin(a, b);
}

/* A part beside its function would count the same calls again. */
static match_list keep_entries(match_list matches)
{
	bool has_whole = false;

	array_keep_if(match, &matches,
		      match->symbol->kind == PERCH_SYMBOL_FUNCTION && match->symbol->offset &&
			      !is_fragment(match->symbol->linkage_name));
	array_for_each(match, &matches)
		has_whole |= !is_split_part(match->symbol->linkage_name);
	array_keep_if(match, &matches, !has_whole || !is_split_part(match->symbol->linkage_name));
	return matches;
}

/* Calls with a constant argument, for one, may go to NAME.constprop.0 and never reach NAME. */
static void add_copies(match_list *matches, struct arena *arena, const char *name)
{
	const char *pattern = must(arena_printf(arena, "%s*", name));

	for (size_t i = 0, count = matches->count; i < count; i++) {
		struct match original = matches->items[i];
		match_list similar = {0};

		if (strcmp(original.symbol->linkage_name, name) == 0)
			image_file_find(original.file, pattern, KIND(FUNCTION), &similar);
		array_for_each(match, &similar)
			if (is_copy(match) && are_one_function(&original, match))
				must(array_push(matches, *match));
		array_free(&similar);
	}
}

/* The loader has a memset of its own, and the C library an old memcpy: neither is what is meant. */
static void refuse_ifunc(const match_list *matches, const char *name)
{
	array_for_each(match, matches)
		if (match->symbol->kind == PERCH_SYMBOL_INDIRECT_FUNCTION &&
		    strcmp(match->symbol->name, name) == 0)
			die_ifunc(name);
}

static match_list find_entries(const struct image *image, struct arena *arena,
			       struct scoped_name name)
{
	struct scoped_name copies = {name.scope, must(arena_printf(arena, "%s.*", name.name))};
	match_list matches = image_search(image, name, KIND(FUNCTION) | KIND(INDIRECT_FUNCTION));

	refuse_ifunc(&matches, name.name);
	add_copies(&matches, arena, name.name);
	matches = keep_entries(matches);
	return matches.count ? matches : keep_entries(image_find(image, copies, KIND(FUNCTION)));
}

static bool has_user_function(const struct function_choice *choice, const struct match *match)
{
	array_for_each(known, &choice->user)
		if (known->file == match->file && known->symbol->offset == match->symbol->offset)
			return true;
	return false;
}

void choose_functions(struct function_choice *choice, const struct image *image,
		      struct arena *arena, struct scoped_name name, size_t limit)
{
	match_list matches;

	if (is_kernel_name(name)) {
		choose_in_kernel(choice, arena, name.name, limit);
		return;
	}
	matches = find_entries(image, arena, name);
	if (!matches.count)
		die_untraceable(image, name);
	check_limit(name.name, matches.count, chosen_count(choice), limit);
	array_for_each(match, &matches)
		if (!has_user_function(choice, match))
			must(array_push(&choice->user, *match));
	array_free(&matches);
}

void function_choice_free(struct function_choice *choice)
{
	array_free(&choice->user);
	array_free(&choice->kernel);
}
