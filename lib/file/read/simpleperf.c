#include "lib/file/read/simpleperf.h"

#include <sys/mman.h>

#include "lib/symbol/stored.h"

#define UNKNOWN_OFFSET UINT64_MAX

enum binary_type { BINARY_KERNEL, BINARY_KERNEL_MODULE, BINARY_ELF, BINARY_DEX };

/* The fields of the messages. */
enum {
	FILE_PATH = 1,
	FILE_TYPE,
	FILE_LOWEST_ADDRESS,
	FILE_SYMBOL,
	FILE_DEX,
	FILE_ELF,
	FILE_MODULE
};
enum { SYMBOL_ADDRESS = 1, SYMBOL_SIZE, SYMBOL_NAME };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, WIRE_TYPE_BITS = 3 };

struct simpleperf_symbol {
	uint64_t address, size; /* as linked */
	const char *name;
};

struct simpleperf_binary {
	const char *path;
	uint64_t type;
	uint64_t lowest_address; /* of its code */
	uint64_t lowest_offset;	 /* of that address in its file, or in a kernel module's mapping */
	ARRAY(struct simpleperf_symbol) symbols;
};

struct wire_field {
	uint64_t id, number;
	struct cursor bytes;
};

static bool parse_plain(struct cursor entry, struct simpleperf_binary *binary,
			struct arena *strings)
{
	binary->path = cursor_string(&entry);
	binary->type = cursor_u32(&entry);
	binary->lowest_address = cursor_u64(&entry);
	for (uint32_t left = cursor_u32(&entry); left > 0 && !entry.failed; left--) {
		struct simpleperf_symbol symbol = {.address = cursor_u64(&entry)};

		symbol.size = cursor_u32(&entry);
		symbol.name = arena_strdup(strings, cursor_string(&entry));
		if (!symbol.name || !array_push(&binary->symbols, symbol))
			return false;
	}
	if (binary->type != BINARY_DEX && cursor_left(&entry) >= sizeof(uint64_t))
		binary->lowest_offset = cursor_u64(&entry);
	return !entry.failed;
}

static bool next_field(struct cursor *message, struct wire_field *field)
{
	uint64_t key, type;

	if (!cursor_left(message))
		return false;
	key = cursor_uleb(message);
	type = key % (1 << WIRE_TYPE_BITS);
	*field = (struct wire_field){key >> WIRE_TYPE_BITS, cursor_uleb(message)};
	if (type == WIRE_BYTES)
		field->bytes = cursor_slice(message, field->number);
	else if (type != WIRE_NUMBER)
		cursor_fail(message);
	return !message->failed;
}

static const char *field_text(const struct wire_field *field, struct arena *strings)
{
	size_t size = cursor_left(&field->bytes);

	return size ? arena_strndup(strings, (const char *)field->bytes.next, size) : "";
}

static bool parse_symbol(struct cursor message, struct simpleperf_binary *binary,
			 struct arena *strings)
{
	struct simpleperf_symbol symbol = {.name = ""};

	for (struct wire_field field; next_field(&message, &field);) {
		if (field.id == SYMBOL_ADDRESS)
			symbol.address = field.number;
		else if (field.id == SYMBOL_SIZE)
			symbol.size = field.number;
		else if (field.id == SYMBOL_NAME)
			symbol.name = field_text(&field, strings);
	}
	return !message.failed && symbol.name && array_push(&binary->symbols, symbol);
}

static bool parse_protobuf(struct cursor message, struct simpleperf_binary *binary,
			   struct arena *strings)
{
	for (struct wire_field field, inner; next_field(&message, &field);) {
		if (field.id == FILE_PATH)
			binary->path = field_text(&field, strings);
		else if (field.id == FILE_TYPE)
			binary->type = field.number;
		else if (field.id == FILE_LOWEST_ADDRESS)
			binary->lowest_address = field.number;
		else if (field.id == FILE_ELF || field.id == FILE_MODULE)
			binary->lowest_offset = next_field(&field.bytes, &inner) ? inner.number : 0;
		else if (field.id == FILE_SYMBOL && !parse_symbol(field.bytes, binary, strings))
			return false;
	}
	return !message.failed && binary->path;
}

/* Takes over its symbols. */
static bool add_binary(struct simpleperf_names *names, struct simpleperf_binary *binary)
{
	uint32_t id = intern(&names->paths, binary->path, strlen(binary->path));

	if (id == INTERN_FAILED || !array_extend(&names->binaries, (size_t)id + 1))
		return false;
	array_free(&names->binaries.items[id].symbols);
	names->binaries.items[id] = *binary;
	names->binaries.items[id].path = NULL;
	return true;
}

bool simpleperf_load_names(struct simpleperf_names *names, struct cursor *body, bool as_protobuf)
{
	while (cursor_left(body)) {
		struct cursor entry = cursor_slice(body, cursor_u32(body));
		struct simpleperf_binary binary = {.lowest_offset = UNKNOWN_OFFSET};

		if (!(as_protobuf ? parse_protobuf : parse_plain)(entry, &binary,
								  &names->strings) ||
		    !add_binary(names, &binary)) {
			array_free(&binary.symbols);
			return false;
		}
	}
	return true;
}

/* What to add to a linked address, for the scale of the module's offsets. */
static uint64_t bias_of(const struct simpleperf_binary *binary, const struct perch_mmap *mmap)
{
	bool known = binary->lowest_offset != UNKNOWN_OFFSET;

	if (binary->type == BINARY_ELF)
		return (known ? binary->lowest_offset : mmap->offset) - binary->lowest_address;
	if (binary->type == BINARY_KERNEL_MODULE && known && binary->lowest_offset)
		return mmap->address + binary->lowest_offset - binary->lowest_address;
	return 0;
}

bool simpleperf_apply_names(struct simpleperf_names *names, struct module_set *modules,
			    const struct perch_record *record)
{
	const struct perch_mmap *mmap = record->mmap;
	uint32_t id = interner_find(&names->paths, mmap->path, strlen(mmap->path));
	struct simpleperf_binary *binary =
		id < names->binaries.count ? &names->binaries.items[id] : NULL;
	bool in_kernel = record->mode == PERCH_MODE_KERNEL;
	const struct perch_module *module;

	if (!binary || !binary->symbols.count || binary->type > BINARY_DEX ||
	    in_kernel != (binary->type <= BINARY_KERNEL_MODULE) ||
	    (binary->type == BINARY_ELF && !(mmap->protection & PROT_EXEC)))
		return true;
	module = in_kernel ? module_for_kernel(modules, mmap, record->mode)
			   : module_for_file(modules, mmap, record->pid);
	array_for_each(symbol, &binary->symbols)
		if (!module || !stored_add_function(module, symbol->address + bias_of(binary, mmap),
						    symbol->size, symbol->name))
			return false;
	array_free(&binary->symbols);
	return true;
}

void simpleperf_free_names(struct simpleperf_names *names)
{
	array_for_each(binary, &names->binaries)
		array_free(&binary->symbols);
	array_free(&names->binaries);
	interner_free(&names->paths);
	arena_free(&names->strings);
}
