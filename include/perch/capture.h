/* Live events as the source of a session: sampling, shared channels and overflow handlers. */
#ifndef PERCH_CAPTURE_H
#define PERCH_CAPTURE_H

#include <perch/base.h>
#include <perch/target.h>

PERCH_BEGIN_DECLS

/* Owned by its session. */
struct perch_capture;

struct perch_capture_options {
	size_t size;
	size_t ring_bytes;  /* for each CPU; made smaller, with a note, if it cannot be locked */
	size_t queue_bytes; /* held for a slow consumer before stacks, then samples, are shed */
	bool switches;	    /* a record whenever a target thread gets or leaves a CPU */
	bool data_mappings; /* follow mappings of data too, not only those of code */
	bool overwrite;	    /* keep only the latest records: see perch_capture_snapshot() */
};

PERCH_API struct perch_capture *perch_capture_open(struct perch_session *session,
						   const struct perch_target_options *target,
						   const struct perch_capture_options *options,
						   struct perch_error **error);

enum perch_stacks {
	PERCH_STACKS_NONE,
	PERCH_STACKS_AUTO,	    /* CFI and frame pointers, each where it works */
	PERCH_STACKS_FRAME_POINTER, /* the kernel's chain alone: cheap, and often cut short */
	PERCH_STACKS_DWARF,	    /* a copy of the stack, without the kernel's user chain */
};

/* Runs inside perch_session_next(), in time order, in place of returning the sample. */
typedef void perch_sample_handler(const struct perch_record *record, void *context);

struct perch_overflow {
	struct perch_event *event;
	uint64_t address; /* that a breakpoint watches */
	void *ucontext;	  /* of the interrupted code */
};

/* Runs at once, in a signal handler of the thread that overflowed. */
typedef void perch_overflow_handler(const struct perch_overflow *overflow, void *context);

struct perch_event_options {
	size_t size;
	/* Give one at most. The default is 4 kHz, and every hit of a tracepoint, probe or
	 * breakpoint. */
	uint64_t frequency_hz;
	uint64_t period;
	enum perch_stacks stacks;
	uint32_t stack_bytes;	 /* copied with each sample */
	uint64_t sample_fields;	 /* PERF_SAMPLE_* bits beyond address, task, time, CPU and period */
	uint64_t user_registers; /* a mask of PERF_REG_* to sample, and to keep in a recording */
	const char *filter;	 /* of a tracepoint or function event */
	struct perch_event *group;   /* is scheduled together with this event */
	struct perch_event *channel; /* sends its records where this event does */
	bool own_channel;	     /* gets rings of its own, not the capture's */
	bool disabled;		     /* waits for perch_event_enable() */
	uint64_t stop_after;	     /* this many overflows */
	perch_sample_handler *on_sample;
	perch_overflow_handler *on_overflow; /* only where the target is the calling process */
	void *context;
};

/*
 * Opens the events of a spec, all with these options, and returns the first; the others follow
 * it among the session's events. A NULL spec is cycles at the best precision on offer, or else
 * cpu-clock. A failure leaves the capture as it was.
 */
PERCH_API struct perch_event *perch_capture_add(struct perch_capture *capture, const char *spec,
						const struct perch_event_options *options,
						struct perch_error **error);

/* Starts collecting. For a command, call perch_command_start() next. */
PERCH_API bool perch_capture_start(struct perch_capture *capture, struct perch_error **error);

/*
 * The session gives what is still queued, and ends; so it does when every target task has
 * exited. Safe in a signal handler, and from any thread.
 */
PERCH_API void perch_capture_stop(struct perch_capture *capture);

/* With `overwrite`, has the session give what the rings hold now. Stopping does the same. */
PERCH_API bool perch_capture_snapshot(struct perch_capture *capture, struct perch_error **error);

/* These take the events of a capture only. */
PERCH_API bool perch_event_enable(struct perch_event *event, struct perch_error **error);
PERCH_API bool perch_event_disable(struct perch_event *event, struct perch_error **error);
PERCH_API bool perch_event_set_period(struct perch_event *event, uint64_t period,
				      struct perch_error **error);
PERCH_API bool perch_event_move_breakpoint(struct perch_event *event, uint64_t address,
					   struct perch_error **error);

/* From now on its records go where those of `channel` do; NULL is the capture's own channel. */
PERCH_API bool perch_event_set_channel(struct perch_event *event, struct perch_event *channel,
				       struct perch_error **error);

/* How often it has happened, sampled or not. */
PERCH_API bool perch_event_count(struct perch_event *event, uint64_t *count,
				 struct perch_error **error);

/* Stops it for good, and gives back its counter or breakpoint. The object stays valid. */
PERCH_API void perch_event_close(struct perch_event *event);

PERCH_END_DECLS

#endif
