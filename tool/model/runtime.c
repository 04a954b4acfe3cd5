#include "tool/model/runtime.h"

#include <fnmatch.h>

#include "common/macros.h"
#include "tool/base/fatal.h"

static const char *const *const glibc_modules =
	PATTERNS("libc.so.6", "libc-2.*.so", "libpthread.so.0", "libpthread-2.*.so");
static const char *const *const runtime_modules =
	PATTERNS("libstdc++.so*", "libc++.so*", "libgcc_s.so*", "ld-*", "libstd-*.so");
static const char *const *const runtime_functions =
	PATTERNS("std::*", "<std::*", "core::*", "<core::*", "alloc::*", "<alloc::*",
		 "parking_lot*", "lock_api::*", "os::Platform*", "__*", "pthread_*", "sem_*wait",
		 "*futex*", "*lll_*", "syscall", "_start", "*@plt", "\\[vdso]*", "\\[unknown]");
static const char *const *const runtime_files = PATTERNS("*/include/c++/*", "/rustc/*");

bool matches_any(const char *const *patterns, const char *text)
{
	for (; text && *patterns; patterns++)
		if (fnmatch(*patterns, text, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

bool is_glibc(const char *module_name)
{
	return matches_any(glibc_modules, module_name);
}

const char *without_glibc_prefix(const char *function)
{
	static const char *const prefixes[] = {"__GI___libc_", "__GI___", "__GI_", "__libc_"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
			return function + strlen(prefixes[i]);
	return function;
}

bool is_runtime_code(const char *module_name, const char *function, const char *file)
{
	return is_glibc(module_name) || matches_any(runtime_modules, module_name) ||
	       matches_any(runtime_functions, function) || matches_any(runtime_files, file);
}

bool is_own_function(struct own_code *own, uint32_t function)
{
	enum { UNSEEN, OWN, FOREIGN };
	const struct function *known = &own->profile->functions.items[function];
	const struct module *module = &own->profile->modules.items[known->module];

	must(array_extend(&own->verdicts, (size_t)function + 1));
	if (own->verdicts.items[function] == UNSEEN)
		own->verdicts.items[function] =
			module->kind == PERCH_MODULE_KERNEL ||
					is_runtime_code(module->name, known->name, NULL)
				? FOREIGN
				: OWN;
	return own->verdicts.items[function] == OWN;
}

void own_code_free(struct own_code *own)
{
	array_free(&own->verdicts);
}

size_t waiting_site(struct own_code *own, struct stack stack)
{
	const struct profile *profile = own->profile;
	size_t user = 0;

	for (size_t i = 0; i < stack.depth; i++) {
		const struct site *site = &profile->sites.items[stack.sites[i]];

		if (is_own_function(own, site->function))
			return i;
		user += user == i &&
			profile->modules.items[site->module].kind == PERCH_MODULE_KERNEL;
	}
	return user < stack.depth ? user : 0;
}

uint32_t runtime_depth(const struct profile *profile, struct stack stack)
{
	uint32_t depth = 0;

	for (size_t i = 0; i < stack.depth; i++) {
		const struct site *site = &profile->sites.items[stack.sites[i]];
		const char *module = profile->modules.items[site->module].name;

		for (uint32_t j = 0; j < site->frame_count; j++, depth++) {
			const struct frame *frame = &profile->frames.items[site->first_frame + j];
			const char *name = profile->functions.items[frame->function].name;

			if (!is_runtime_code(module, name, frame->file))
				return depth;
		}
	}
	return 0;
}

static bool is_in_c_library(const struct profile *profile, uint32_t site)
{
	const struct module *module = &profile->modules.items[profile->sites.items[site].module];

	return strcmp(module->name, "[vdso]") == 0 || is_glibc(module->name);
}

static bool is_start_up(const struct profile *profile, uint32_t site)
{
	const char *name = profile->functions.items[profile->sites.items[site].function].name;

	return is_in_c_library(profile, site) || strcmp(name, "_start") == 0;
}

/* Rust marks the frame outside which its own backtraces show nothing. */
static size_t depth_inside_rust_start(const struct profile *profile, struct stack stack)
{
	for (size_t i = 1; i < stack.depth; i++) {
		uint32_t function = profile->sites.items[stack.sites[i]].function;

		if (strstr(profile->functions.items[function].name, "__rust_begin_short_backtrace"))
			return i;
	}
	return stack.depth;
}

struct stack stack_from_library_call(const struct profile *profile, uint32_t id)
{
	struct stack stack = profile_user_stack(profile, id);
	size_t inside = 0;

	while (inside < stack.depth && is_in_c_library(profile, stack.sites[inside]))
		inside++;
	/* If nothing else called it, all that there is to show is the library's. */
	if (inside && inside < stack.depth) {
		stack.sites += inside - 1;
		stack.depth -= inside - 1;
		while (is_start_up(profile, stack.sites[stack.depth - 1]) && stack.depth > 2)
			stack.depth--;
	}
	stack.depth = depth_inside_rust_start(profile, stack);
	return stack;
}
