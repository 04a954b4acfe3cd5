/*
 * The one model: analyses fill it, and outputs read it. It owns its strings, so it outlives its
 * sessions and can merge several. Every id is an index into the array of that name.
 */
#ifndef TOOL_MODEL_PROFILE_H
#define TOOL_MODEL_PROFILE_H

#include <perch/record.h>
#include <perch/session.h>
#include <perch/stack.h>

#include "common/interner.h"
#include "tool/model/locks.h"

#define NO_ID UINT32_MAX
#define FOLDED_NOTE_KEY "folded"
#define TRUNCATED_FRAME_NAME "[truncated]"

typedef ARRAY(uint32_t) id_list;

struct module {
	const char *name, *path, *build_id;
	enum perch_module_kind kind;
};

/* One for each (name, module, inlined). */
struct function {
	const char *name; /* untrusted */
	uint32_t module;
	bool inlined;
};

struct frame {
	uint32_t function;
	uint32_t line;	  /* 0 if unknown */
	const char *file; /* NULL if unknown */
};

/* One code address. Its frames run from the innermost inlined one to the real function. */
struct site {
	uint32_t module;
	uint32_t function; /* the real one */
	uint32_t first_frame, frame_count;
	uint64_t offset;
};

/* Sites, innermost first. */
struct stack {
	const uint32_t *sites;
	size_t depth;
	enum perch_stack_end end;
};

/* One for each name that a thread had while it was seen. */
struct thread {
	pid_t pid, tid;	  /* -1 if unknown */
	const char *comm; /* NULL if unknown */
};

enum state { STATE_RUNNING, STATE_RUNQUEUE, STATE_BLOCKED, STATE_UNKNOWN };

struct entry_key {
	uint32_t stack;
	uint32_t thread;
	int32_t cpu;	/* -1 if unknown, or not kept */
	uint16_t event; /* 0 for time in a wall profile */
	uint8_t mode;	/* enum perch_mode */
	uint8_t state;	/* enum state */
};

struct weights {
	uint64_t samples; /* the cpu view */
	uint64_t period;  /* the events that those samples stand for */
	uint64_t time_ns; /* the wall and offcpu views */
};

/* All that was seen with one key. */
struct entry {
	struct entry_key key;
	struct weights weights;
};

/* The timeline: kept only if asked for, since it grows with the length of the run. */
struct moment {
	uint64_t time_ns; /* of a sample, or the start of a wait */
	uint64_t weight_ns;
	uint32_t entry;
	uint32_t samples;
};

struct interval {
	uint64_t start_ns, end_ns;
	uint32_t thread;
	uint32_t stack; /* where it waited, or NO_ID */
	int32_t cpu;
	enum state state;
};

struct wakeup {
	uint64_t time_ns;
	uint32_t waker, woken; /* threads */
};

struct call {
	uint64_t start_ns, end_ns;
	uint32_t thread;
	uint32_t function;
};

struct note {
	enum perch_note_kind kind;
	const char *key, *text;
};

struct label {
	const char *key, *value;
};

/* Most stacks have only one entry, which so needs no hashing. */
struct entry_index {
	id_list first_of_stack;
	uint32_t *others;
	size_t other_count, capacity;
};

/* Start with zeros and the keep_ settings. */
struct profile {
	bool keep_timeline, keep_cpus;

	ARRAY(const char *) events;
	ARRAY(struct module) modules;
	ARRAY(struct function) functions;
	ARRAY(struct frame) frames;
	ARRAY(struct site) sites;
	ARRAY(struct thread) threads;
	ARRAY(struct entry) entries;

	ARRAY(struct moment) moments; /* none of these is sorted */
	ARRAY(struct interval) intervals;
	ARRAY(struct wakeup) wakeups;
	ARRAY(struct call) calls;

	lock_list locks; /* the worst first, idle ones included */

	bool has_time;		  /* entries have time_ns: the wall and offcpu views exist */
	const char *command_line; /* with hostname, NULL if unknown */
	const char *hostname;
	uint64_t start_ns, end_ns;
	uint64_t realtime_offset_ns;
	uint64_t lost, throttles;
	ARRAY(struct note) notes;
	ARRAY(struct label) labels;

	struct interner strings, stacks, module_ids, function_ids, thread_ids;
	struct entry_index entry_index;
	id_list scratch;
};

/* Each of these gives the id of what is described, adding it if it is new. */
uint32_t profile_event(struct profile *profile, const char *name);
uint32_t profile_module(struct profile *profile, struct module module);
uint32_t profile_function(struct profile *profile, const char *name, uint32_t module, bool inlined);
uint32_t profile_thread(struct profile *profile, pid_t pid, pid_t tid, const char *comm);
uint32_t profile_add_stack(struct profile *profile, struct stack stack);

/* A new site that is just a function, for data that has names and no addresses. */
uint32_t profile_add_named_site(struct profile *profile, uint32_t function);

const char *profile_string(struct profile *profile, const char *text);
void profile_note(struct profile *profile, enum perch_note_kind kind, const char *key,
		  const char *text);

/* The text of the first note with that key, or NULL. */
const char *profile_find_note(const struct profile *profile, const char *key);

/* Adds weight to an entry, and a moment to the timeline if that is kept. */
void profile_add(struct profile *profile, struct entry_key key, uint64_t time_ns,
		 struct weights weights);

/* Its two steps. */
uint32_t profile_entry(struct profile *profile, struct entry_key key);
void profile_add_to_entry(struct profile *profile, uint32_t entry, uint64_t time_ns,
			  struct weights weights);

static inline size_t profile_stack_count(const struct profile *profile)
{
	return interner_count(&profile->stacks);
}

/* A stack is interned as its end, then its sites. */
void append_stack_key(id_list *words, struct stack stack);

static inline struct stack profile_stack(const struct profile *profile, uint32_t id)
{
	const uint32_t *words = interner_key(&profile->stacks, id);

	return (struct stack){
		words + 1, interner_key_size(&profile->stacks, id) / sizeof(*words) - 1, words[0]};
}

/* The same without the kernel's frames. */
struct stack profile_user_stack(const struct profile *profile, uint32_t id);

/* If only the second is complete, it with the kernel's frames of the first; otherwise the first. */
uint32_t profile_mend_stack(struct profile *profile, uint32_t cut_id, uint32_t whole_id);

/* The functions of a stack, inlined ones too, outermost first. Replaces the list's contents. */
void profile_stack_functions(const struct profile *profile, uint32_t id, id_list *functions);

/* Equal for functions that a reader takes for one, though their modules differ in path or build. */
struct function_identity {
	const char *name, *module_name;
	uintptr_t inlined;
};

static inline struct function_identity function_identity(const struct profile *profile, uint32_t id)
{
	const struct function *function = &profile->functions.items[id];

	return (struct function_identity){
		function->name, profile->modules.items[function->module].name, function->inlined};
}

/* "running", "runqueue", "blocked" or "unknown". */
const char *state_name(enum state state);

/* The frame that ends a stack in that state, such as "[blocked]"; NULL for running. */
const char *state_frame_name(enum state state);

void profile_free(struct profile *profile);

#endif
