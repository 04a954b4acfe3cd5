/* Naming the static variables of a module. */
#include "lib/symbol/file_module.h"
#include "lib/symbol/stored_module.h"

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
	object = file_object(file);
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
