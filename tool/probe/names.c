#include "tool/probe/names.h"

#include <fnmatch.h>
#include <string.h>

#include "tool/base/fatal.h"

#define ANONYMOUS_SCOPE "(anonymous namespace)::"
#define ABI_TAG "[abi:"
#define OPERATOR "operator"

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

bool is_fragment(const char *linkage_name)
{
	return strstr(linkage_name, ".cold");
}

bool is_split_part(const char *linkage_name)
{
	return strstr(linkage_name, ".part.");
}

size_t original_length(const char *name)
{
	static const char *const marks[] = {".constprop.", ".isra.", ".part.",
					    ".lto_priv.",  ".llvm.", ".specialized."};
	size_t length = strlen(name);

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const char *mark = strstr(name, marks[i]);

		if (mark)
			length = MIN(length, (size_t)(mark - name));
	}
	return length;
}

size_t length_before_parameters(const char *name)
{
	const char *at = name;

	while (*at && (*at != '(' || starts_with(at, ANONYMOUS_SCOPE)))
		at += starts_with(at, OPERATOR "()") ? strlen(OPERATOR "()") : 1;
	return (size_t)(at - name);
}

/* The angle brackets of operator<< and operator-> enclose nothing. */
static size_t token_length(const char *text)
{
	return starts_with(text, OPERATOR)
		       ? strlen(OPERATOR) + strspn(text + strlen(OPERATOR), "<=>-")
		       : 1;
}

static void simplify(char *simple, const char *name, bool with_templates)
{
	size_t depth = 0;

	for (size_t length; *name; name += length) {
		length = token_length(name);
		depth += *name == '<';
		if (starts_with(name, ANONYMOUS_SCOPE))
			length = strlen(ANONYMOUS_SCOPE);
		else if (starts_with(name, ABI_TAG) && strchr(name, ']'))
			length = strcspn(name, "]") + 1;
		else if (with_templates || !depth)
			simple = mempcpy(simple, name, length);
		depth -= *name == '>' && depth;
	}
	*simple = '\0';
}

static bool matches_inner_name(const char *written, const char *name)
{
	while (strcmp(written, name) != 0 && fnmatch(written, name, 0) != 0) {
		name = strstr(name, "::");
		if (!name)
			return false;
		name += strlen("::");
	}
	return true;
}

bool abbreviates(const char *written, const char *name)
{
	char *simple = allocate(char, strlen(name) + 1);
	bool found = false;

	for (int with_templates = 0; with_templates < 2 && !found; with_templates++) {
		simplify(simple, name, with_templates);
		found = matches_inner_name(written, simple);
	}
	free(simple);
	return found;
}
