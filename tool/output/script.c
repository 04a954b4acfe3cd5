/* What the text and the JSON of `perch script` have in common. */
#include "tool/output/script.h"

#include <linux/perf_event.h>
#include <stdio.h>

#define WEIGHTS (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)
#define ADDRESSES (PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)

const struct script_field_spec script_field_specs[SCRIPT_FIELD_COUNT] = {
	[SHOW_COMM] = {"comm"},
	[SHOW_PID] = {"pid"},
	[SHOW_TID] = {"tid"},
	[SHOW_CPU] = {"cpu", PERF_SAMPLE_CPU},
	[SHOW_MISC] = {"misc"},
	[SHOW_MODE] = {"mode"},
	[SHOW_EXACT] = {"exact"},
	[SHOW_TOD] = {"tod", PERF_SAMPLE_TIME},
	[SHOW_TIME] = {"time", PERF_SAMPLE_TIME},
	[SHOW_PERIOD] = {"period"},
	[SHOW_EVENT] = {"event"},
	[SHOW_TRACE] = {"trace", PERF_SAMPLE_RAW},
	[SHOW_ADDR] = {"addr", PERF_SAMPLE_ADDR},
	[SHOW_DATA_SRC] = {"data_src", PERF_SAMPLE_DATA_SRC},
	[SHOW_WEIGHT] = {"weight", WEIGHTS},
	[SHOW_INS_LAT] = {"ins_lat", PERF_SAMPLE_WEIGHT_STRUCT},
	[SHOW_IP] = {"ip", ADDRESSES},
	[SHOW_SYM] = {"sym", ADDRESSES},
	[SHOW_SYMOFF] = {"symoff", ADDRESSES},
	[SHOW_DSO] = {"dso", ADDRESSES},
	[SHOW_SRCLINE] = {"srcline", ADDRESSES},
	[SHOW_IREGS] = {"iregs", PERF_SAMPLE_REGS_INTR},
	[SHOW_UREGS] = {"uregs", PERF_SAMPLE_REGS_USER},
	[SHOW_BRSTACK] = {"brstack", PERF_SAMPLE_BRANCH_STACK},
	[SHOW_BRSTACKSYM] = {"brstacksym", PERF_SAMPLE_BRANCH_STACK},
	[SHOW_PHYS_ADDR] = {"phys_addr", PERF_SAMPLE_PHYS_ADDR},
	[SHOW_DATA_PAGE_SIZE] = {"data_page_size", PERF_SAMPLE_DATA_PAGE_SIZE},
	[SHOW_CODE_PAGE_SIZE] = {"code_page_size", PERF_SAMPLE_CODE_PAGE_SIZE},
	[SHOW_READ] = {"read", PERF_SAMPLE_READ},
};

bool script_shows_stack(const struct script *script, const struct perch_sample *sample)
{
	return !script->hide_stacks &&
	       sample->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

size_t script_depth(const struct script *script, const struct perch_sample *sample,
		    const struct perch_stack *stack)
{
	size_t limit = script_shows_stack(script, sample) ? script->max_depth : 1;

	return limit ? MIN(stack->depth, limit) : stack->depth;
}

struct short_text register_name(const char *architecture, unsigned number)
{
	static const char *const x86[] = {
		"AX", "BX", "CX", "DX", "SI", "DI", "BP",  "SP",  "IP",	 "FLAGS", "CS",	 "SS",
		"DS", "ES", "FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13",	  "R14", "R15",
	};
	static const char *const arm64[] = {
		"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
		"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
		"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc",
	};
	struct short_text name;

	if (architecture && strstr(architecture, "86") && number < COUNT_OF(x86))
		snprintf(name.text, sizeof(name.text), "%s", x86[number]);
	else if (architecture && strcmp(architecture, "aarch64") == 0 && number < COUNT_OF(arm64))
		snprintf(name.text, sizeof(name.text), "%s", arm64[number]);
	else
		snprintf(name.text, sizeof(name.text), "r%u", number);
	return name;
}

const struct perch_location *branch_location(const struct perch_record *record, uint64_t address)
{
	bool on_host = record->mode == PERCH_MODE_USER || record->mode == PERCH_MODE_KERNEL;

	return on_host && (int64_t)address > 0 ? perch_process_locate(record->process, address)
					       : NULL;
}
