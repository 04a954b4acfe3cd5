/* The modules of programs, libraries and the vDSO. */
#ifndef LIB_SYMBOL_FILE_MODULE_H
#define LIB_SYMBOL_FILE_MODULE_H

#include "lib/symbol/candidate.h"
#include "lib/symbol/set.h"

struct file_module {
	struct module module;
	struct object *object; /* NULL until it is found */
	uint64_t checked_ns;   /* for having been overwritten */
	uint32_t checksum;     /* of a live binary that has no build id */
	enum trouble trouble;
	bool sought, overwritten, warned;
	bool is_32_bit_vdso;
	struct file_module *replacement; /* the last that was seen with this one's path and inode */
	struct map variables;		 /* the readable names of those in the set, by start */
};

struct file_module *file_module_new(struct module_set *set, const char *path, const char *build_id,
				    const char *key);

/* Gives it its binary, which was found under `root`; or NULL, if that was not found. */
void file_module_take_image(struct file_module *file, struct elf_image *image, const char *root);

/* NULL for another kind of module. */
struct file_module *file_of(const struct perch_module *module);

/* NULL, with no warning, if `file` is NULL or its binary cannot be had. */
struct object *file_object(struct file_module *file);

/* The size of its debug file if a distribution's package installed that; or else 0. */
size_t module_debug_package_size(struct module *module);

#endif
