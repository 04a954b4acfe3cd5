/* Programs, libraries and the vDSO: finding the very file that was mapped, and asking it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "common/clock.h"
#include "lib/base/error.h"
#include "lib/symbol/kernel.h"
#include "lib/symbol/set.h"
#include "lib/symbol/stored_module.h"

#define VDSO_NAME "[vdso]"
#define DELETED_SUFFIX " (deleted)"
#define MAX_MISSING_NAMES 5

/* `cp` overwrites a program in place, so small ones outside the system's directories are copied. */
#define MAX_COPIED_FILE (16 << 20)
#define MAX_COPIED_TOTAL (128 << 20)

enum trouble { TROUBLE_MISSING, TROUBLE_DIFFERS, TROUBLE_UNREADABLE, TROUBLE_NOT_ELF };

struct file_module {
	struct module module;
	struct object *object; /* NULL until it is found */
	uint64_t checked_ns;   /* for having been overwritten */
	enum trouble trouble;
	bool sought, overwritten, warned;
	bool is_32_bit_vdso;
	struct map variables; /* the starts of those that the set has */
};

/* What a candidate must be, and why the last one was not. */
struct wanted {
	const char *build_id;
	uint64_t inode; /* checked if there is no build id; 0 for any */
	size_t copy_limit;
	enum trouble trouble;
};

static const struct module_operations operations;

static struct file_module *file_of(const struct perch_module *module)
{
	return module_of(module)->operations == &operations ? (struct file_module *)module : NULL;
}

static struct image *verify(struct image *image, struct wanted *wanted)
{
	if (!image)
		return NULL;
	if (wanted->build_id[0] ? build_id_matches(wanted->build_id, image->build_id.hex)
				: !wanted->inode || wanted->inode == image->status.st_ino)
		return image;
	wanted->trouble = TROUBLE_DIFFERS;
	image_close(image);
	return NULL;
}

static struct image *try_path(const char *root, const char *path, struct wanted *wanted)
{
	char whole[PATH_MAX];
	struct image *image;

	if (path[0] == '[' || !format_path(whole, "%s%s", root, path))
		return NULL;
	image = image_open(whole, wanted->copy_limit);
	if (!image && wanted->trouble == TROUBLE_MISSING && (errno == EACCES || errno == ENOEXEC))
		wanted->trouble = errno == EACCES ? TROUBLE_UNREADABLE : TROUBLE_NOT_ELF;
	return verify(image, wanted);
}

static struct image *own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
	void *copy = size ? malloc(size) : NULL;

	return copy ? image_adopt(memcpy(copy, header, size), size) : NULL;
}

static struct image *try_vdso(struct module_set *set, struct wanted *wanted)
{
	struct wanted exact = {wanted->build_id};

	return exact.build_id[0] || kernel_is_running(set) ? verify(own_vdso(), &exact) : NULL;
}

static bool is_vdso(const char *path)
{
	return strcmp(path, VDSO_NAME) == 0;
}

static struct search search_for(struct module *module, const char *root)
{
	struct module_set *set = module->set;

	return (struct search){root, module->public.path, set->live ? NULL : &set->server};
}

static void take_image(struct file_module *file, struct image *image, const char *root)
{
	struct search search = search_for(&file->module, root);

	if (image && !image->mapped)
		file->module.set->copied_bytes += image->size;
	file->object = object_new(image, &search);
	file->sought = true;
}

/* A symfs may mirror the whole tree, or be one directory of binaries. */
static struct image *try_symfs(const struct module *module, struct wanted *wanted)
{
	const char *symfs = module->set->symfs, *path = module->public.path;
	struct image *image = try_path(symfs, path, wanted);
	const char *name = strrchr(path, '/');

	if (image || !symfs[0] || !wanted->build_id[0] || !name)
		return image;
	image = try_path(symfs, name, wanted);
	return image ? image : try_path("", path, wanted);
}

static void seek_recorded(struct file_module *file)
{
	struct module *module = &file->module;
	struct module_set *set = module->set;
	struct search search = search_for(module, set->symfs);
	const char *late_id = directory_get(&set->build_ids, search.path);
	struct wanted wanted;
	struct image *image;

	/* A recording in pipe form may give the id after the mapping. */
	if (!module->public.build_id[0] && late_id)
		module->public.build_id = late_id;
	wanted = (struct wanted){module->public.build_id};
	image = is_vdso(search.path) && !file->is_32_bit_vdso ? try_vdso(set, &wanted)
							      : try_symfs(module, &wanted);
	if (!image)
		image = search_binary(&search, wanted.build_id);
	file->trouble = wanted.trouble;
	take_image(file, image, set->symfs);
}

static void check_for_overwriting(struct file_module *file)
{
	uint64_t now_ns = monotonic_ns();

	if (now_ns - file->checked_ns < NS_PER_MS)
		return;
	file->checked_ns = now_ns;
	if (image_was_overwritten(object_image(file->object))) {
		file->overwritten = true;
		file->trouble = TROUBLE_DIFFERS;
	}
}

/* Says nothing if there is none. */
static struct object *find_object(struct file_module *file)
{
	if (!file)
		return NULL;
	if (!file->sought)
		seek_recorded(file);
	if (file->object && file->module.set->live)
		check_for_overwriting(file);
	return file->overwritten ? NULL : file->object;
}

static const char *trouble_text(enum trouble trouble)
{
	static const char *const texts[] = {
		[TROUBLE_MISSING] = "was not found; give --symfs, or set DEBUGINFOD_URLS",
		[TROUBLE_DIFFERS] =
			"has changed since it was recorded (its build id differs); give "
			"--symfs with the original, or record again",
		[TROUBLE_UNREADABLE] = "may not be read by this user; run with sudo",
		[TROUBLE_NOT_ELF] = "is not an ELF file",
	};

	return texts[trouble];
}

/* A recording from elsewhere lacks hundreds, so they share one warning. */
static void warn_missing(struct module_set *set, const char *path)
{
	struct buffer *names = &set->missing_names;

	if (++set->missing_count <= MAX_MISSING_NAMES)
		buffer_printf(names, "%s%s", names->size ? ", " : "", path);
	if (names->failed)
		return;
	if (set->missing_count == 1)
		module_set_warn(set, "missing-binaries", "code in %s has no names: the file %s",
				path, trouble_text(TROUBLE_MISSING));
	else
		module_set_warn(set, "missing-binaries",
				"code in %zu binaries has no names, as they were not found (%s%s); "
				"give --symfs, or set DEBUGINFOD_URLS",
				set->missing_count, (const char *)names->bytes,
				set->missing_count > MAX_MISSING_NAMES ? ", ..." : "");
}

static struct object *need_object(struct file_module *file)
{
	struct object *object = find_object(file);
	struct module_set *set;
	const char *path;

	if (object || !file || file->warned)
		return object;
	file->warned = true;
	set = file->module.set;
	path = file->module.public.path;
	if (path[0] == '[' || file->trouble == TROUBLE_NOT_ELF)
		return NULL;
	if (file->trouble == TROUBLE_MISSING)
		warn_missing(set, path);
	else
		module_set_warn(set, module_set_format(set, "binary:%s", path),
				"code in %s has no names: the file %s", path,
				trouble_text(file->trouble));
	return NULL;
}

static bool object_address(struct object *object, uint64_t offset, uint64_t *address)
{
	return object && segments_address(&object_image(object)->segments, offset, address);
}

static bool function_in(struct object *object, uint64_t offset, struct extent *function)
{
	uint64_t address;

	if (!object_address(object, offset, &address) ||
	    !object_function(object, address, function))
		return false;
	function->label = function->start - image_base(object_image(object));
	function->start += offset - address;
	return true;
}

/* Debug data may have been installed since the recording, to name what was stripped then. */
static struct object *object_with_debug_file(struct file_module *file)
{
	struct object *object = find_object(file);

	return object && (object_debug_image(object) || image_has_dwarf(object_image(object)))
		       ? object
		       : NULL;
}

static bool find_function(struct module *module, const struct location *location,
			  struct extent *function)
{
	struct file_module *file = (struct file_module *)module;
	uint64_t offset = location->public.offset;
	struct extent better;

	if (!stored_function(module->stored, offset, function))
		return function_in(module->stored ? find_object(file) : need_object(file), offset,
				   function);
	if (!function->name && function_in(object_with_debug_file(file), offset, &better))
		*function = better;
	return true;
}

static bool find_source(struct module *module, const struct location *location,
			struct source_place *place)
{
	struct debug_info *info;
	struct object *object;
	uint64_t address;

	if (stored_source(module->stored, location->public.offset, place))
		return true;
	object = find_object((struct file_module *)module);
	if (!object_address(object, location->public.offset, &address) ||
	    !(info = object_debug_info(object)))
		return false;
	*place = debug_info_find(info, address);
	return true;
}

static void release(struct module *module)
{
	struct file_module *file = (struct file_module *)module;

	object_free(file->object);
	map_free(&file->variables);
}

static const struct module_operations operations = {find_function, find_source, .release = release};

static size_t copy_limit(const struct module_set *set, const char *path)
{
	bool is_system = strncmp(path, "/usr/", strlen("/usr/")) == 0 ||
			 strncmp(path, "/lib", strlen("/lib")) == 0;

	return is_system || set->copied_bytes > MAX_COPIED_TOTAL ? 0 : MAX_COPIED_FILE;
}

static struct image *try_process(pid_t pid, const struct perch_mmap *mmap, struct wanted *wanted)
{
	char link[PATH_MAX];
	struct image *image;

	format_path(link, "/proc/%d/root", pid);
	image = try_path(link, mmap->path, wanted);
	if (image)
		return image;
	format_path(link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mmap->address,
		    mmap->address + mmap->length);
	image = verify(image_open(link, wanted->copy_limit), wanted);
	if (image || (!wanted->build_id[0] && !wanted->inode))
		return image;
	/* Only root may follow map_files, but anyone can reach a deleted program of their own. */
	format_path(link, "/proc/%d/exe", pid);
	return verify(image_open(link, wanted->copy_limit),
		      &(struct wanted){wanted->build_id, wanted->inode});
}

struct live_file {
	struct image *image;
	const char *root;
	enum trouble trouble;
};

static struct live_file open_live(struct module_set *set, const struct perch_mmap *mmap, pid_t pid,
				  const char *build_id)
{
	struct wanted wanted = {build_id, mmap->inode, copy_limit(set, mmap->path)};
	const char *root = roots_directory(&set->roots, pid, "");
	struct image *image = try_path(root ? root : "", mmap->path, &wanted);

	if (!image)
		image = try_process(pid, mmap, &wanted);
	/* The process has gone, but it may have lived in a container that we know. */
	for (size_t i = set->roots.held.count; !image && i > 0 && (build_id[0] || mmap->inode); i--)
		image = try_path(root = set->roots.held.items[i - 1]->path, mmap->path, &wanted);
	return (struct live_file){image, root ? root : "", wanted.trouble};
}

static struct file_module *new_file(struct module_set *set, const char *path, const char *build_id,
				    const char *key)
{
	struct perch_module description = {
		.kind = PERCH_MODULE_USER,
		.path = arena_strdup(&set->arena, path),
		.build_id = arena_strdup(&set->arena, build_id),
	};

	if (description.path)
		description.name = basename(description.path);
	return module_new(set, sizeof(struct file_module), &operations, description, key);
}

static bool has_32_bit_vdso(const struct perch_mmap *mmap)
{
	return is_vdso(mmap->path) && mmap->address <= UINT32_MAX;
}

/* Mappings name a file by build id or by inode, and both must lead to one module. */
static const char *file_key(struct module_set *set, const struct perch_mmap *mmap,
			    const char *build_id)
{
	if (build_id[0])
		return module_set_format(set, "file %s %s", build_id, mmap->path);
	return module_set_format(set, "inode %" PRIu64 " %s%s", mmap->inode, mmap->path,
				 has_32_bit_vdso(mmap) ? " 32" : "");
}

static struct file_module *file_with_id(struct module_set *set, const struct perch_mmap *mmap,
					const char *build_id)
{
	const char *key = file_key(set, mmap, build_id);
	struct file_module *file = directory_get(&set->by_key, key);

	if (!file && (file = new_file(set, mmap->path, build_id, key)))
		file->is_32_bit_vdso = has_32_bit_vdso(mmap);
	return file;
}

static struct file_module *recorded_file(struct module_set *set, const struct perch_mmap *mmap,
					 const char *key)
{
	const struct stored_module *stored = directory_get(&set->stored, key);

	return file_with_id(set, mmap,
			    stored && !mmap->build_id_size
				    ? stored->build_id
				    : recorded_build_id(set, mmap, mmap->path).hex);
}

static struct file_module *live_file(struct module_set *set, const struct perch_mmap *mmap,
				     pid_t pid, const char *build_id, struct file_module *file)
{
	struct live_file found = {.root = ""};

	if (!is_vdso(mmap->path))
		found = open_live(set, mmap, pid, build_id);
	else if (!has_32_bit_vdso(mmap))
		found.image = own_vdso();
	if (!file)
		file = file_with_id(set, mmap,
				    found.image && !build_id[0] ? found.image->build_id.hex
								: build_id);
	if (!file || file->object) {
		image_close(found.image);
		return file;
	}
	take_image(file, found.image, found.root);
	file->trouble = found.trouble;
	file->module.version += file->object != NULL;
	return file;
}

static bool without_deleted_suffix(const char *path, char bare[static PATH_MAX])
{
	size_t length = strlen(path), suffix = strlen(DELETED_SUFFIX);

	return length > suffix && strcmp(path + length - suffix, DELETED_SUFFIX) == 0 &&
	       format_path(bare, "%.*s", (int)(length - suffix), path);
}

const struct perch_module *module_for_file(struct module_set *set, const struct perch_mmap *given,
					   pid_t pid)
{
	struct build_id id = build_id_from_bytes(given->build_id, given->build_id_size);
	struct perch_mmap mmap = *given;
	struct file_module *file;
	char bare[PATH_MAX];
	const char *key;

	if (without_deleted_suffix(mmap.path, bare))
		mmap.path = bare;
	key = file_key(set, &mmap, id.hex);
	file = directory_get(&set->by_key, key);
	if (file && (!set->live || file->object))
		return &file->module.public;
	file = set->live ? live_file(set, &mmap, pid, id.hex, file)
			 : recorded_file(set, &mmap, key);
	key = file_key(set, &mmap, id.hex);
	if (!file || (!directory_get(&set->by_key, key) && !module_add_key(&file->module, key)))
		return NULL;
	return &file->module.public;
}

Elf *module_elf(const struct perch_module *module)
{
	struct file_module *file = file_of(module);
	struct object *object = file && file->module.stored ? find_object(file) : need_object(file);

	return object ? object_image(object)->elf : NULL;
}

Elf *module_debug_elf(const struct perch_module *module)
{
	struct object *object = find_object(file_of(module));
	const struct image *debug = object ? object_debug_image(object) : NULL;

	return debug ? debug->elf : NULL;
}

bool module_has_packaged_debug_data(struct module *module)
{
	struct object *object = find_object(file_of(&module->public));
	const struct image *debug = object ? object_debug_image(object) : NULL;

	return debug && debug->path && strstr(debug->path, DEBUG_DIRECTORY) == debug->path;
}

const struct segments *module_segments(struct module *module)
{
	struct file_module *file = file_of(&module->public);

	return file && file->object ? &object_image(file->object)->segments : NULL;
}

bool module_address(const struct perch_module *module, uint64_t offset, uint64_t *address)
{
	return object_address(find_object(file_of(module)), offset, address);
}

/* The start of a mapping is rounded down to a page, and so may lie before its segment. */
static bool anchor_address(const struct segments *segments, uint64_t anchor, uint64_t *address)
{
	const struct segment *best = NULL;

	array_for_each(segment, segments)
		if (segment->is_code && !best && anchor < segment->offset + segment->size)
			best = segment;
	if (best)
		*address = anchor - best->offset + best->address;
	return best;
}

static bool find_variable(struct file_module *file, uint64_t anchor, int64_t distance,
			  uint64_t *address, struct extent *variable)
{
	struct stored_module *stored = file->module.stored;
	struct object *object;

	if (stored && anchor_address(&stored->segments, anchor, address) &&
	    stored_variable(stored, *address += (uint64_t)distance, variable))
		return true;
	object = find_object(file);
	return object && anchor_address(&object_image(object)->segments, anchor, address) &&
	       object_variable(object, *address += (uint64_t)distance, variable);
}

/* Keeps the variable for the name log, and returns its readable name. */
static const char *remember_variable(struct file_module *file, struct extent variable)
{
	struct module_set *set = file->module.set;
	const char *name;

	variable.name = arena_strdup(&set->arena, variable.name);
	if (!variable.name)
		return NULL;
	name = readable_name(&file->module, variable.name);
	if (array_push(&set->variables, (struct variable){&file->module, variable}))
		map_put(&file->variables, variable.start, (void *)name);
	return name;
}

const char *module_variable(const struct perch_module *module, uint64_t anchor, int64_t distance,
			    uint64_t *offset)
{
	struct file_module *file = file_of(module);
	struct extent variable;
	const char *name;
	uint64_t address;

	if (!file || !find_variable(file, anchor, distance, &address, &variable))
		return NULL;
	*offset = address - variable.start;
	name = map_get(&file->variables, variable.start);
	return name ? name : remember_variable(file, variable);
}

bool perch_module_read(const struct perch_module *module, uint64_t offset, void *buffer,
		       size_t size, struct perch_error **error)
{
	struct file_module *file = file_of(module);
	struct object *object = find_object(file);
	struct cursor code;

	if (!file)
		return fail(error, PERCH_ERROR_UNSUPPORTED,
			    "cannot read the code of %s: it has no binary file", module->name);
	if (!object)
		return fail_with(error, PERCH_ERROR_NOT_FOUND, 0, module->path,
				 "cannot read the code of %s: the file %s", module->path,
				 trouble_text(file->trouble));
	code = image_bytes(object_image(object), offset, size);
	if (code.failed)
		return fail_with(error, PERCH_ERROR_USAGE, 0, module->path,
				 "cannot read the code of %s: the file ends before 0x%" PRIx64,
				 module->path, offset + size);
	if (size)
		memcpy(buffer, code.next, size);
	return true;
}
