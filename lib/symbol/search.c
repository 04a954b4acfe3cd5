#include "lib/symbol/search.h"

#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#define DEBUG_LINK_ALIGNMENT 4

bool format_path(char path[static PATH_MAX], const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	return length >= 0 && length < PATH_MAX;
}

bool perf_cache_path(char path[static PATH_MAX], const char *build_id, const char *name)
{
	const char *directory = secure_getenv("PERF_BUILDID_DIR"), *home = secure_getenv("HOME");

	return strlen(build_id) > 2 && (directory || home) &&
	       format_path(path, "%s%s/.build-id/%.2s/%s/%s", directory ? directory : home,
			   directory ? "" : "/.debug", build_id, build_id + 2, name);
}

static struct elf_image *open_with_id(const char *path, const char *build_id)
{
	struct elf_image *image = image_open(path, 0);

	if (image && build_id_matches(build_id, image->build_id.hex))
		return image;
	image_close(image);
	return NULL;
}

static struct elf_image *open_cached(const char *build_id, const char *name)
{
	char path[PATH_MAX];

	return perf_cache_path(path, build_id, name) ? open_with_id(path, build_id) : NULL;
}

static struct elf_image *download(const struct search *search, enum debuginfod_item item,
				  const char *build_id)
{
	char *path = search->server ? debuginfod_fetch(search->server, item, build_id) : NULL;
	struct elf_image *image = path ? open_with_id(path, build_id) : NULL;

	free(path);
	return image;
}

struct elf_image *search_binary(const struct search *search, const char *build_id)
{
	bool vdso = search->path[0] == '[';
	struct elf_image *image = open_cached(build_id, vdso ? "vdso" : "elf");

	return image || !build_id[0] ? image : download(search, DEBUGINFOD_BINARY, build_id);
}

static struct elf_image *open_installed(const char *root, const char *build_id)
{
	char path[PATH_MAX];

	if (strlen(build_id) <= 2 ||
	    !format_path(path, "%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", root, build_id,
			 build_id + 2))
		return NULL;
	return open_with_id(path, build_id);
}

static struct elf_image *open_local_by_id(const struct search *search, const char *build_id)
{
	struct elf_image *image = open_installed(search->root, build_id);

	if (!image && search->root[0])
		image = open_installed("", build_id);
	return image ? image : open_cached(build_id, "debug");
}

static struct elf_image *search_debug_file_by_id(const struct search *search, const char *build_id)
{
	struct elf_image *image = open_local_by_id(search, build_id);

	return image || !build_id[0] ? image : download(search, DEBUGINFOD_DEBUG_FILE, build_id);
}

static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

static bool is_debug_file_of(const struct elf_image *debug, const struct elf_image *binary,
			     uint32_t crc)
{
	if (debug->status.st_ino == binary->status.st_ino &&
	    debug->status.st_dev == binary->status.st_dev)
		return false;
	if (binary->build_id.hex[0])
		return strcmp(debug->build_id.hex, binary->build_id.hex) == 0;
	return crc32_z(0, debug->bytes, debug->size) == crc;
}

static struct elf_image *follow_debug_link(const struct search *search,
					   const struct elf_image *binary)
{
	static const struct {
		const char *before, *after;
	} places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_DIRECTORY, ""}};
	GElf_Shdr header;
	struct cursor link = image_section_bytes(binary, ".gnu_debuglink", &header);
	const char *name = cursor_string(&link);
	size_t size = strlen(name) + 1;
	char path[PATH_MAX];
	uint32_t crc;

	cursor_bytes(&link, ALIGN_UP(size, DEBUG_LINK_ALIGNMENT) - size);
	crc = cursor_u32(&link);
	for (size_t i = 0; i < COUNT_OF(places) && !link.failed; i++) {
		struct elf_image *debug = NULL;

		if (format_path(path, "%s%s%.*s%s%s", search->root, places[i].before,
				directory_length(search->path), search->path, places[i].after,
				name))
			debug = image_open(path, 0);
		if (debug && is_debug_file_of(debug, binary, crc))
			return debug;
		image_close(debug);
	}
	return NULL;
}

struct elf_image *search_debug_file(const struct search *search, const struct elf_image *binary)
{
	struct elf_image *debug = follow_debug_link(search, binary);

	return debug ? debug : search_debug_file_by_id(search, binary->build_id.hex);
}

struct elf_image *search_shared_debug_file(const struct search *search,
					   const struct elf_image *debug, const char *name,
					   const char *build_id)
{
	char path[PATH_MAX], owner[PATH_MAX];
	struct elf_image *shared = NULL;

	if (name[0] == '/') {
		if (format_path(path, "%s%s", search->root, name))
			shared = open_with_id(path, build_id);
	} else if (debug->path && realpath(debug->path, owner) &&
		   format_path(path, "%.*s%s", directory_length(owner), owner, name)) {
		shared = open_with_id(path, build_id);
	}
	return shared ? shared : search_debug_file_by_id(search, build_id);
}
