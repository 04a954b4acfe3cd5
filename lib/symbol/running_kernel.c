#include "lib/symbol/running_kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/symbol/hex.h"
#include "lib/symbol/search.h"

#define MAX_MODULE_LIST_SIZE (16 << 20)
#define CACHE_NAME "perch-kallsyms"
#define HIDDEN_START "0000000000000000 T _stext\n"

struct build_id running_kernel_build_id(void)
{
	return build_id_from_notes_file("/sys/kernel/notes");
}

static int bare_length(const char *module)
{
	return (int)strcspn(module + 1, "]/");
}

struct build_id running_module_build_id(const char *module)
{
	char path[PATH_MAX];

	format_path(path, "/sys/module/%.*s/notes/.note.gnu.build-id", bare_length(module),
		    module + 1);
	return build_id_from_notes_file(path);
}

uint64_t running_module_address(const char *module)
{
	char *list = read_file(AT_FDCWD, "/proc/modules", MAX_MODULE_LIST_SIZE, NULL), *rest = list;
	size_t length = (size_t)bare_length(module);
	uint64_t address = 0;

	for (char *line, *field; (line = strsep(&rest, "\n"));) {
		if (strncmp(line, module + 1, length) == 0 && line[length] == ' ' &&
		    (field = strstr(line, " 0x"))) {
			field++;
			parse_hex(&field, &address);
		}
	}
	free(list);
	return address;
}

static bool is_ours(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* Under sudo, HOME may be another user's. */
static bool cache_path(char path[static PATH_MAX], bool create)
{
	const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
	char standard[PATH_MAX];

	if (!cache || !cache[0]) {
		if (!home || !is_ours(home) || !format_path(standard, "%s/.cache", home))
			return false;
		cache = standard;
	}
	if (create)
		mkdir(cache, S_IRWXU);
	return is_ours(cache) && format_path(path, "%s/" CACHE_NAME, cache);
}

/* The first line of the copy is the build id. */
static bool cache_is_for(const char *path, const char *build_id)
{
	int fd = is_ours(path) ? open_regular(AT_FDCWD, path) : -1;
	struct build_id first = {""};

	if (fd < 0)
		return false;
	if (read(fd, first.hex, sizeof(first.hex) - 1) > 0)
		first.hex[strcspn(first.hex, "\n")] = 0;
	close(fd);
	return build_id[0] && build_id_matches(build_id, first.hex);
}

bool cached_kernel_read(struct kallsyms *kallsyms, const char *build_id)
{
	char path[PATH_MAX];

	return cache_path(path, false) && cache_is_for(path, build_id) &&
	       kallsyms_read(kallsyms, path);
}

/* The lines of the core come first, and only the others have a tab. */
static size_t core_size(const char *text)
{
	const char *end = memrchr(text, '\n', strcspn(text, "\t"));

	return end ? (size_t)(end + 1 - text) : 0;
}

static void cache_core(const char *text)
{
	struct build_id id = running_kernel_build_id();
	char path[PATH_MAX], draft[PATH_MAX];
	bool written;
	int fd;

	if (!id.hex[0] || strstr(text, HIDDEN_START) || !cache_path(path, true) ||
	    cache_is_for(path, id.hex) || !format_path(draft, "%s.XXXXXX", path) ||
	    (fd = mkostemp(draft, O_CLOEXEC)) < 0)
		return;
	written = dprintf(fd, "%s\n", id.hex) > 0 && write_all(fd, text, core_size(text));
	if (close(fd) != 0 || !written || rename(draft, path) != 0)
		unlink(draft);
}

bool running_kernel_read(struct kallsyms *kallsyms)
{
	char *text = read_file(AT_FDCWD, "/proc/kallsyms", KALLSYMS_MAX_SIZE, NULL);

	if (text)
		cache_core(text);
	return kallsyms_parse(kallsyms, text);
}
