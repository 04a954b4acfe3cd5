#include "tool/analysis/importer.h"

#include "tool/base/fatal.h"
#include "tool/base/progress.h"

#define SITES_PER_PROGRESS 256

struct thread_identity {
	const char *comm;
	uint32_t id; /* + 1 */
};

struct imported_site {
	const struct perch_location *location;
	uint32_t site;
};

struct importer {
	struct perch_session *session;
	struct profile *profile;
	struct perch_slot thread_slot;
	id_list event_ids, module_ids, site_ids; /* by the session's own ids; + 1 */
	ARRAY(struct imported_site) imported;	 /* in the order of their sites */
	size_t named_count;
	id_list stack_sites;
};

struct importer *importer_new(struct perch_session *session, struct profile *profile)
{
	struct importer *importer = allocate(struct importer, 1);
	struct perch_error *error = NULL;

	*importer = (struct importer){session, profile};
	importer->thread_slot = perch_session_reserve(session, PERCH_SCOPE_THREAD,
						      sizeof(struct thread_identity), NULL, &error);
	if (error)
		die_error(error);
	return importer;
}

void importer_free(struct importer *importer)
{
	if (!importer)
		return;
	array_free(&importer->event_ids);
	array_free(&importer->module_ids);
	array_free(&importer->site_ids);
	array_free(&importer->imported);
	array_free(&importer->stack_sites);
	free(importer);
}

static uint32_t *id_slot(id_list *ids, size_t index)
{
	must(array_extend(ids, index + 1));
	return &ids->items[index];
}

uint32_t import_event(struct importer *importer, struct perch_event *event)
{
	uint32_t *id = id_slot(&importer->event_ids, perch_event_index(event));

	if (!*id)
		*id = profile_event(importer->profile, perch_event_name(event)) + 1;
	return *id - 1;
}

uint32_t import_thread(struct importer *importer, struct perch_thread *thread)
{
	struct thread_identity *identity = perch_thread_data(thread, importer->thread_slot);
	const char *comm = perch_thread_comm(thread);

	if (UNLIKELY(!identity->id || identity->comm != comm)) {
		pid_t pid = perch_process_pid(perch_thread_process(thread));

		*identity = (struct thread_identity){
			comm,
			profile_thread(importer->profile, pid, perch_thread_tid(thread), comm) + 1};
	}
	return identity->id - 1;
}

static uint32_t import_module(struct importer *importer, const struct perch_module *module)
{
	uint32_t *id = id_slot(&importer->module_ids, module->id);

	if (!*id)
		*id = profile_module(importer->profile,
				     (struct module){module->name, module->path, module->build_id,
						     module->kind}) +
		      1;
	return *id - 1;
}

static uint32_t add_site(struct importer *importer, const struct perch_location *location)
{
	struct profile *profile = importer->profile;
	struct site site = {import_module(importer, location->module), NO_ID,
			    .offset = location->offset};
	uint32_t id = profile->sites.count;

	must(array_push(&profile->sites, site));
	must(array_push(&importer->imported, (struct imported_site){location, id}));
	*id_slot(&importer->site_ids, location->id) = id + 1;
	return id;
}

inline uint32_t import_site(struct importer *importer, const struct perch_location *location)
{
	if (LIKELY(location->id < importer->site_ids.count &&
		   importer->site_ids.items[location->id]))
		return importer->site_ids.items[location->id] - 1;
	return add_site(importer, location);
}

struct stack import_sites(struct importer *importer, const struct perch_stack *stack)
{
	const struct perch_location *const *locations = stack->locations;
	size_t depth = stack->depth;
	uint32_t *sites;

	must(array_reserve(&importer->stack_sites, depth));
	sites = importer->stack_sites.items;
	for (size_t i = 0; i < depth; i++)
		sites[i] = import_site(importer, locations[i]);
	return (struct stack){sites, depth, stack->end};
}

uint32_t import_stack(struct importer *importer, const struct perch_stack *stack)
{
	return profile_add_stack(importer->profile, import_sites(importer, stack));
}

static int compare_sites(const void *left, const void *right)
{
	const struct imported_site *a = left, *b = right;

	return COMPARE(a->site, b->site);
}

const struct perch_location *importer_location(const struct importer *importer, uint32_t site)
{
	const struct imported_site *found = NULL, key = {.site = site};

	if (importer->imported.count)
		found = bsearch(&key, importer->imported.items, importer->imported.count,
				sizeof(key), compare_sites);
	return found ? found->location : NULL;
}

static void name_site(struct profile *profile, struct site *site, const struct perch_frame *frame)
{
	site->first_frame = profile->frames.count;
	for (; frame; frame = frame->inlined_into) {
		site->function =
			profile_function(profile, frame->name, site->module, frame->inlined_into);
		must(array_push(&profile->frames,
				(struct frame){site->function, frame->line,
					       profile_string(profile, frame->file)}));
		site->frame_count++;
	}
}

void importer_name_sites(struct importer *importer, bool with_source)
{
	for (; importer->named_count < importer->imported.count; importer->named_count++) {
		const struct imported_site *next = &importer->imported.items[importer->named_count];

		if (with_source && importer->named_count % SITES_PER_PROGRESS == 0)
			progress_show("naming", importer->named_count, importer->imported.count);
		name_site(importer->profile, &importer->profile->sites.items[next->site],
			  with_source ? perch_location_source(next->location)
				      : perch_location_function(next->location));
	}
	progress_clear();
}

void importer_finish(struct importer *importer)
{
	const struct perch_origin *origin = perch_session_origin(importer->session);
	const struct perch_totals *totals = perch_session_totals(importer->session);
	struct profile *profile = importer->profile;
	const struct perch_note *note;

	if (!profile->command_line)
		profile->command_line = profile_string(profile, origin->command_line);
	if (!profile->hostname)
		profile->hostname = profile_string(profile, origin->hostname);
	if (!profile->realtime_offset_ns)
		profile->realtime_offset_ns = origin->realtime_offset_ns;
	if (totals->first_time_ns &&
	    (!profile->start_ns || totals->first_time_ns < profile->start_ns))
		profile->start_ns = totals->first_time_ns;
	profile->end_ns = MAX(profile->end_ns, totals->last_time_ns);
	profile->lost += totals->lost;
	profile->throttles += totals->throttles;
	for (size_t i = 0; (note = perch_session_note(importer->session, i)); i++)
		profile_note(profile, note->kind, note->key, note->text);
}
