#include "tool/probe/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "tool/base/fatal.h"

#define ANONYMOUS_SCOPE "(anonymous namespace)::"
#define ABI_TAG "[abi:"
#define OPERATOR "operator"
#define CRATE_SCOPE "crate::"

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

/* The length of a bracketed group, with those within it. */
static size_t group_length(const char *text, char open, char close)
{
	size_t length = 0, depth = 0;

	do {
		depth += text[length] == open;
		depth -= text[length] == close;
	} while (text[++length] && depth);
	return length;
}

static bool is_word_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (is_word_letter(text[length]))
		length++;
	return length;
}

/* Rust has <Type>::method and <Type as Trait>::method for what people call Type::method. */
static char *without_impl_brackets(const char *name)
{
	char *plain = allocate(char, strlen(name) + 1), *end = plain;

	if (*name == '<') {
		size_t length = group_length(name, '<', '>');
		const char *type_end = memmem(name, length, " as ", strlen(" as "));

		if (length > 1)
			end = mempcpy(end, name + 1,
				      (size_t)((type_end ?: name + length - 1) - (name + 1)));
		name += length;
	}
	memcpy(end, name, strlen(name) + 1);
	return plain;
}

static char *plain_variable(const char *name, bool with_parameters)
{
	char *plain = without_impl_brackets(name), *end = plain;
	size_t length;

	for (const char *at = plain; *at; at += length) {
		bool is_kept;

		if (starts_with(at, ANONYMOUS_SCOPE)) {
			length = strlen(ANONYMOUS_SCOPE);
			is_kept = false;
		} else if (*at == '(' && (!with_parameters || at[1] == ')')) {
			length = group_length(at, '(', ')');
			is_kept = false;
		} else {
			length = word_length(at) ?: 1;
			is_kept = *at != ' ' &&
				  !(length == strlen("const") && starts_with(at, "const"));
		}
		if (is_kept)
			end = (char *)memmove(end, at, length) + length;
	}
	*end = '\0';
	return plain;
}

static bool has_written_parameters(const char *written)
{
	for (const char *at = written; (at = strchr(at, '(')); at++)
		if (at[1] != ')' && !starts_with(at, ANONYMOUS_SCOPE))
			return true;
	return false;
}

bool abbreviates_variable(const char *written, const char *name)
{
	bool with_parameters = has_written_parameters(written), found;
	char *wanted = plain_variable(written, with_parameters);
	char *plain = plain_variable(name, with_parameters);
	const char *within_crate = strstr(plain, "::");

	if (starts_with(wanted, CRATE_SCOPE))
		found = within_crate &&
			strcmp(wanted + strlen(CRATE_SCOPE), within_crate + strlen("::")) == 0;
	else
		found = abbreviates(wanted, plain);
	free(wanted);
	free(plain);
	return found;
}
