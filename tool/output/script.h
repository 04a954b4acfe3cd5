/* Records one by one, as `perf script` prints them or as JSON Lines. */
#ifndef TOOL_OUTPUT_SCRIPT_H
#define TOOL_OUTPUT_SCRIPT_H

#include <perch/perch.h>

#include "common/arena.h"
#include "common/array.h"
#include "common/buffer.h"
#include "tool/base/text.h"
#include "tool/output/out.h"

/* In the order of script_field_specs. */
enum script_field {
	SHOW_COMM,
	SHOW_PID,
	SHOW_TID,
	SHOW_CPU,
	SHOW_MISC,
	SHOW_MODE,
	SHOW_EXACT,
	SHOW_TOD,
	SHOW_TIME,
	SHOW_PERIOD,
	SHOW_EVENT,
	SHOW_TRACE,
	SHOW_ADDR,
	SHOW_DATA_SRC,
	SHOW_WEIGHT,
	SHOW_INS_LAT,
	SHOW_IP,
	SHOW_SYM,
	SHOW_SYMOFF,
	SHOW_DSO,
	SHOW_SRCLINE,
	SHOW_IREGS,
	SHOW_UREGS,
	SHOW_BRSTACK,
	SHOW_BRSTACKSYM,
	SHOW_PHYS_ADDR,
	SHOW_DATA_PAGE_SIZE,
	SHOW_CODE_PAGE_SIZE,
	SHOW_READ,
	SCRIPT_FIELD_COUNT,
};

typedef uint32_t field_set;

#define SHOW(name) ((field_set)1 << SHOW_##name)

struct script_field_spec {
	const char *name;
	uint64_t needs; /* any of these PERF_SAMPLE_* bits; 0 if it is always there */
};

extern const struct script_field_spec script_field_specs[SCRIPT_FIELD_COUNT];

/* Fill in the first part, and start with zeros for the rest. */
struct script {
	struct out *out;
	struct perch_session *session;
	bool nanoseconds, with_inlines, hide_stacks;
	size_t max_depth; /* 0 for no limit */

	int event_width;
	ARRAY(struct frame_cache) caches; /* one for each set of fields */
	struct arena texts;
	struct buffer scratch;
};

void script_print_header(const struct script *script);
void script_print_text(struct script *script, const struct perch_record *record, field_set fields);
void script_print_json(struct script *script, const struct perch_record *record, field_set fields);
void script_free(struct script *script);

/* Whether it prints a whole stack for this sample, and not only its address. */
bool script_shows_stack(const struct script *script, const struct perch_sample *sample);

/* How many of the stack's frames it prints. */
size_t script_depth(const struct script *script, const struct perch_sample *sample,
		    const struct perch_stack *stack);

/* Of a PERF_REG_* number; the architecture may be NULL. */
struct short_text register_name(const char *architecture, unsigned number);

/* The bit-fields of a branch's flags. */
enum {
	BRANCH_MISPREDICTED = 1,
	BRANCH_PREDICTED = 2,
	BRANCH_IN_TRANSACTION = 4,
	BRANCH_ABORTED = 8
};
#define BRANCH_CYCLES(flags) ((uint16_t)((flags) >> 4))

/* One end of a branch; NULL unless that is in the sample's user space. */
const struct perch_location *branch_location(const struct perch_record *record, uint64_t address);

#endif
