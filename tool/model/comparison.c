#include "tool/model/comparison.h"

#include <math.h>

#include "tool/base/fatal.h"
#include "tool/base/intern.h"
#include "tool/model/ranking.h"

/* Time is not sampled, but varies from run to run about as much as if it were at 1 kHz. */
#define NS_PER_OBSERVATION NS_PER_MS
/* What a function needs, on both sides, to have a say in the scale. */
#define MIN_VOTING_OBSERVATIONS 20
#define MIN_VOTING_SHARE 0.005
#define AGREEING_DEVIATIONS 2.5
/* The chance that any function at all is called changed by luck. */
#define FALSE_ALARM_RATE 0.01
/* Caches and clock speeds move a function's cost this much, however many samples there are. */
#define MIN_SIGNIFICANT_GROWTH 0.03

static void add_side(struct comparison *comparison, struct interner *names, struct side *side)
{
	const struct profile *profile = side->profile;
	ranking rows = rank_profile(profile, &side->selection, 1U << SORT_SYMBOL);

	array_for_each(rank, &rows) {
		const struct site *site =
			rank->site == NO_ID ? NULL : &profile->sites.items[rank->site];
		const char *name =
			site ? profile->functions.items[site->function].name : "[unknown]";
		struct change *change;
		uint32_t id;

		if (!rank->self)
			continue;
		id = must_intern(names, name, strlen(name));
		must(array_extend(&comparison->changes, (size_t)id + 1));
		change = &comparison->changes.items[id];
		if (!change->module || strcmp(change->module, "[unknown]") == 0)
			change->module =
				site ? profile->modules.items[site->module].name : "[unknown]";
		change->name = name;
		*(side == &comparison->before ? &change->before : &change->after) += rank->self;
		side->weight += rank->self;
	}
	array_free(&rows);
}

static double observations(const struct side *side, uint64_t weight)
{
	return (double)weight / (side->selection.view == VIEW_CPU ? 1 : NS_PER_OBSERVATION);
}

/* The scale if both runs did the same work: they may still be sampled at different rates. */
static double natural_scale(const struct comparison *comparison)
{
	const struct side *before = &comparison->before, *after = &comparison->after;
	const char *events[] = {selected_event_name(before->profile, &before->selection),
				selected_event_name(after->profile, &after->selection)};
	uint64_t periods[] = {selection_coverage(before->profile, &before->selection).period,
			      selection_coverage(after->profile, &after->selection).period};

	if (!events[0] || !events[1] || strcmp(events[0], events[1]) != 0 || !periods[0] ||
	    !periods[1])
		return 1;
	return ((double)periods[0] / (double)before->weight) /
	       ((double)periods[1] / (double)after->weight);
}

/* Square roots of counts are close to normal, with the same spread, even where they are small. */
static double deviations(const struct comparison *comparison, const struct change *change,
			 double scale_variance)
{
	double before = observations(&comparison->before, change->before) + 0.375;
	double after = observations(&comparison->after, change->after) + 0.375;
	double scale = comparison->scale;

	return 2 * fabs(sqrt(after) - sqrt(scale * before)) /
	       sqrt(1 + scale + scale * before * scale_variance);
}

static bool side_votes(const struct side *side, uint64_t weight)
{
	return observations(side, weight) >= MIN_VOTING_OBSERVATIONS &&
	       (double)weight >= MIN_VOTING_SHARE * (double)side->weight;
}

static bool votes(const struct comparison *comparison, const struct change *change)
{
	return side_votes(&comparison->before, change->before) &&
	       side_votes(&comparison->after, change->after);
}

/* Of the voting functions that agree with the present scale: their number, and their sums. */
static size_t agreement(const struct comparison *comparison, struct change *sum)
{
	size_t support = 0;

	*sum = (struct change){0};
	array_for_each(change, &comparison->changes) {
		double ratio = (double)change->after / (comparison->scale * (double)change->before);

		if (!votes(comparison, change) ||
		    (deviations(comparison, change, 0) > AGREEING_DEVIATIONS &&
		     fabs(ratio - 1) > MIN_SIGNIFICANT_GROWTH))
			continue;
		support++;
		sum->before += change->before;
		sum->after += change->after;
	}
	return support;
}

/* Takes the most popular ratio, or of several the nearest to equal work. Returns its variance. */
static double agree_on_scale(struct comparison *comparison, double natural)
{
	struct change best = {.before = comparison->before.weight,
			      .after = comparison->after.weight},
		      sum;
	double least_distance = INFINITY;
	size_t most_support = 0;

	array_for_each(change, &comparison->changes) {
		double distance;
		size_t support;

		if (!votes(comparison, change))
			continue;
		comparison->scale = (double)change->after / (double)change->before;
		support = agreement(comparison, &sum);
		distance = fabs(log(comparison->scale / natural));
		if (support > most_support ||
		    (support == most_support && distance < least_distance)) {
			most_support = support;
			least_distance = distance;
			best = sum;
		}
	}
	comparison->scale = (double)best.after / (double)best.before;
	return 1 / observations(&comparison->before, best.before) +
	       1 / observations(&comparison->after, best.after);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(b->significant, a->significant) ?: COMPARE(fabs(b->impact), fabs(a->impact)) ?: strcmp(a->name, b->name);
}

void compare_profiles(struct comparison *comparison, bool absolute)
{
	struct interner names = {0};
	double scale_variance = 0, threshold;

	add_side(comparison, &names, &comparison->before);
	add_side(comparison, &names, &comparison->after);
	interner_free(&names);
	if (!comparison->before.weight || !comparison->after.weight)
		return;
	comparison->scale = natural_scale(comparison);
	if (!absolute)
		scale_variance = agree_on_scale(comparison, comparison->scale);
	/* The more functions are looked at, the further the luckiest of them strays. */
	threshold = sqrt(2 * log((double)comparison->changes.count / FALSE_ALARM_RATE));
	array_for_each(change, &comparison->changes) {
		double added = (double)change->after / comparison->scale - (double)change->before;

		change->growth = change->before ? added / (double)change->before : INFINITY;
		change->impact = added / (double)comparison->before.weight;
		change->significant = deviations(comparison, change, scale_variance) > threshold &&
				      fabs(change->growth) > MIN_SIGNIFICANT_GROWTH;
	}
	array_sort(&comparison->changes, compare_changes);
}
