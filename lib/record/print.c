/* A tracepoint sample as text. */
#include <inttypes.h>
#include <perch/record.h>

#include "common/buffer.h"
#include "lib/record/tracepoint.h"

struct printer {
	struct buffer text;
};

void printer_free(struct printer *printer)
{
	if (!printer)
		return;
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
		if (strncmp(field->name, "common_", strlen("common_")) != 0)
			print_field(text, field, sample);
	return text->failed ? NULL : (const char *)text->bytes;
}

const char *perch_event_format(struct perch_event *event, const struct perch_sample *sample)
{
	struct tracepoint *tracepoint = event->tracepoint;

	if (!tracepoint || !sample->raw)
		return NULL;
	if (!tracepoint->printer)
		tracepoint->printer = calloc(1, sizeof(struct printer));
	return tracepoint->printer ? print_fields(tracepoint, sample) : NULL;
}
