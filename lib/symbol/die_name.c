#include "lib/symbol/die_name.h"

#include <dwarf.h>

#include "lib/symbol/demangle.h"

/* Damaged references can form a loop. */
#define MAX_REFERENCES 16
#define MAX_QUALIFIERS 64

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

bool tag_is_container(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;

	for (int i = 0; i < MAX_REFERENCES; i++)
		if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
		     !dwarf_attr(&die, DW_AT_specification, &link)) ||
		    !dwarf_formref_die(&link, &die))
			break;
	return die;
}

/* DIEs have no link to their parent, but each subtree is one run of offsets. */
static bool step_towards(Dwarf_Die *die, Dwarf_Off target)
{
	Dwarf_Die next;

	if (dwarf_child(die, die) != 0)
		return false;
	while (dwarf_siblingof(die, &next) == 0 && dwarf_dieoffset(&next) <= target)
		*die = next;
	return dwarf_dieoffset(die) < target;
}

static const char *qualifier_name(Dwarf_Die *die)
{
	const char *name = die_string(die, DW_AT_name);

	if (name)
		return name;
	return dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
}

static void add_qualifiers(Dwarf_Die *function, struct buffer *name, int *budget)
{
	Dwarf_Die target = declaration_of(*function), die;
	size_t start = name->size;

	if (!dwarf_diecu(&target, &die, NULL, NULL))
		return;
	while (--*budget > 0 && step_towards(&die, dwarf_dieoffset(&target))) {
		int tag = dwarf_tag(&die);

		/* A member that is defined outside its class holds a lambda or a local class. */
		if (tag == DW_TAG_subprogram && name->size == start &&
		    declaration_of(die).addr != die.addr)
			add_qualifiers(&die, name, budget);
		if (tag == DW_TAG_subprogram || tag_is_container(tag))
			buffer_printf(name, "%s::", qualifier_name(&die));
	}
}

static bool is_in_c(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

const char *die_function_name(Dwarf_Die *function, struct buffer *scratch)
{
	const char *linkage = die_string(function, DW_AT_linkage_name);
	const char *name = die_string(function, DW_AT_name);
	int budget = MAX_QUALIFIERS;

	if (!linkage)
		linkage = die_string(function, DW_AT_MIPS_linkage_name);
	if (!name || (linkage && is_mangled(linkage)))
		return linkage;
	if (is_in_c(function))
		return name;
	scratch->size = 0;
	add_qualifiers(function, scratch, &budget);
	buffer_add_string(scratch, name);
	return scratch->failed ? name : (const char *)scratch->bytes;
}
