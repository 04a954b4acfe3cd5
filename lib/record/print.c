/* A tracepoint sample as text: by its print format if that is safe, else as its fields. */
#include <ctype.h>
#include <event-parse.h>
#include <inttypes.h>
#include <perch/record.h>
#include <perch/symbol.h>
#include <pthread.h>

#include "common/buffer.h"
#include "lib/record/tracepoint.h"

#define PRINT_LABEL "\nprint fmt: "
#define COMMON_PREFIX "common_"
#define MAX_STRING_LINE 256
#define RAW_PADDING 64 /* ends any string, and covers the longest socket address */

struct printer {
	struct tep_handle *library; /* NULL if the print format cannot be used */
	struct trace_seq sequence;
	struct buffer raw, text;
};

void printer_free(struct printer *printer)
{
	if (!printer)
		return;
	if (printer->library) {
		trace_seq_destroy(&printer->sequence);
		tep_free(printer->library);
	}
	buffer_free(&printer->raw);
	buffer_free(&printer->text);
	free(printer);
}

static void print_field(struct buffer *text, const struct perch_field *field,
			const struct perch_sample *sample)
{
	size_t size;
	const uint8_t *bytes = field_bytes(field, sample, &size);
	uint64_t value;

	buffer_printf(text, "%s%s=", text->size ? " " : "", field->name);
	if (!bytes)
		buffer_printf(text, "?");
	else if (field->is_text)
		buffer_printf(text, "%.*s", (int)size, (const char *)bytes);
	else if (!perch_field_integer(field, sample, &value))
		for (size_t i = 0; i < size; i++)
			buffer_printf(text, "%02x", bytes[i]);
	else if (field->is_pointer)
		buffer_printf(text, "0x%" PRIx64, value);
	else
		buffer_printf(text, field->is_signed ? "%" PRId64 : "%" PRIu64, value);
}

static const char *print_fields(const struct tracepoint *tracepoint,
				const struct perch_sample *sample)
{
	struct buffer *text = &tracepoint->printer->text;

	text->size = 0;
	buffer_printf(text, "%s", "");
	array_for_each(field, &tracepoint->fields)
		if (strncmp(field->name, COMMON_PREFIX, strlen(COMMON_PREFIX)) != 0)
			print_field(text, field, sample);
	return text->failed ? NULL : (const char *)text->bytes;
}

static void declare_field(struct buffer *format, const struct perch_field *field)
{
	uint32_t item_size = field->count ? field->size / field->count : 1;

	buffer_printf(format, "\tfield:");
	if (field_is_dynamic(field))
		buffer_printf(format, "%s %s[] %s",
			      field->storage == FIELD_REL_LOC ? "__rel_loc" : "__data_loc",
			      field->is_text ? "char" : "s8", field->name);
	else if (field->storage == FIELD_ARRAY)
		buffer_printf(format, "%s %s[%" PRIu32 "]", field->is_text ? "char" : "item",
			      field->name, field->size / item_size);
	else
		buffer_printf(format, "%s %s", field->is_pointer ? "void *" : "int", field->name);
	buffer_printf(format, ";\toffset:%" PRIu32 ";\tsize:%" PRIu32 ";\tsigned:%d;\n",
		      field->offset, field->size, field->is_signed);
}

/* The library gets the fields as they were understood here, and never the file's own words. */
static bool rewrite_format(struct buffer *format, const struct tracepoint *tracepoint)
{
	const char *label = strstr(tracepoint->format, PRINT_LABEL);
	size_t start;

	buffer_printf(format, "name: event\nID: 0\nformat:\n"
			      "\tfield:int common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n");
	array_for_each(field, &tracepoint->fields) {
		if (!isalpha((uint8_t)*field->name) && *field->name != '_')
			return false;
		if (field_is_dynamic(field) && field->size != sizeof(uint32_t))
			return false;
		if (strcmp(field->name, "common_type") != 0)
			declare_field(format, field);
	}
	if (!label || strstr(label, "common_type"))
		return false;
	label += strlen(PRINT_LABEL);
	buffer_printf(format, PRINT_LABEL);
	start = format->size;
	buffer_printf(format, "%.*s", (int)strcspn(label, "\n"), label);
	return !format->failed && print_format_is_safe(tracepoint, (char *)format->bytes + start);
}

static char *name_kernel_address(void *context, unsigned long long *address, char **module)
{
	const struct perch_event *event = context;
	const struct perch_location *location =
		event->locate_in_kernel ? event->locate_in_kernel(event->session, *address) : NULL;
	const struct perch_frame *function = location ? perch_location_function(location) : NULL;

	if (!function || !function->linkage_name)
		return NULL;
	*address = function->start;
	*module = NULL;
	return (char *)function->name;
}

static void register_strings(struct tep_handle *library, const char *lines)
{
	static const char separator[] = " : \"";
	char line[MAX_STRING_LINE], *text;
	size_t length;

	for (; *lines; lines += length + (lines[length] == '\n')) {
		unsigned long long address;

		length = strcspn(lines, "\n");
		if (length >= sizeof(line))
			continue;
		*(char *)mempcpy(line, lines, length) = 0;
		address = strtoull(line, &text, 16);
		/* The library reads the last three characters without looking at the length. */
		if (strncmp(text, separator, strlen(separator)) == 0 &&
		    strlen(text) >= strlen(separator) + 3)
			tep_register_print_string(library, strchr(text, '"'), address);
	}
}

static bool has_pointer(const struct tracepoint *tracepoint)
{
	array_for_each(field, &tracepoint->fields)
		if (field->is_pointer)
			return true;
	return false;
}

static bool parse_format(struct tep_handle *library, const struct buffer *format)
{
	/* The library's parser keeps its place in global variables. */
	static pthread_mutex_t parsing = PTHREAD_MUTEX_INITIALIZER;
	struct tep_event *parsed = NULL;
	enum tep_errno result;

	pthread_mutex_lock(&parsing);
	result = tep_parse_format(library, &parsed, (const char *)format->bytes, format->size,
				  "perch");
	pthread_mutex_unlock(&parsing);
	return !result && parsed && !(parsed->flags & TEP_EVENT_FL_FAILED);
}

static struct printer *printer_new(struct perch_event *event)
{
	const struct tracepoint *tracepoint = event->tracepoint;
	struct printer *printer = calloc(1, sizeof(*printer));
	struct tep_handle *library;

	if (!printer || !rewrite_format(&printer->text, tracepoint) || !(library = tep_alloc()))
		return printer;
	tep_set_file_bigendian(library,
			       tracepoint->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(library, tracepoint->long_size);
	tep_set_function_resolver(library, name_kernel_address, event);
	if (event->kernel_strings && has_pointer(tracepoint))
		register_strings(library, event->kernel_strings);
	if (parse_format(library, &printer->text)) {
		printer->library = library;
		trace_seq_init(&printer->sequence);
	} else {
		tep_free(library);
	}
	return printer;
}

static bool holds_all_fields(const struct tracepoint *tracepoint, const struct perch_sample *sample)
{
	size_t size;

	array_for_each(field, &tracepoint->fields)
		if (!field_bytes(field, sample, &size))
			return false;
	return sample->raw_size >= sizeof(uint16_t);
}

static const char *print_by_format(struct printer *printer, const struct perch_sample *sample)
{
	static const uint8_t padding[RAW_PADDING];
	struct trace_seq *sequence = &printer->sequence;
	struct tep_record record = {.size = (int)sample->raw_size};

	printer->raw.size = 0;
	buffer_add(&printer->raw, sample->raw, sample->raw_size);
	buffer_add(&printer->raw, padding, sizeof(padding));
	if (printer->raw.failed || sequence->state != TRACE_SEQ__GOOD)
		return NULL;
	record.data =
		memset(printer->raw.bytes, 0, sizeof(uint16_t)); /* the ID that it was given */
	trace_seq_reset(sequence);
	tep_print_event(printer->library, sequence, &record, "%s", TEP_PRINT_INFO);
	while (sequence->len && sequence->buffer[sequence->len - 1] == '\n')
		sequence->len--;
	trace_seq_terminate(sequence);
	return sequence->state == TRACE_SEQ__GOOD ? sequence->buffer : NULL;
}

const char *perch_event_format(struct perch_event *event, const struct perch_sample *sample)
{
	struct tracepoint *tracepoint = event->tracepoint;

	if (!tracepoint || !sample->raw)
		return NULL;
	if (!tracepoint->printer)
		tracepoint->printer = printer_new(event);
	if (!tracepoint->printer)
		return NULL;
	if (tracepoint->printer->library && holds_all_fields(tracepoint, sample))
		return print_by_format(tracepoint->printer, sample);
	return print_fields(tracepoint, sample);
}
