#include "tool/analysis/waiting/ledger.h"

#include <inttypes.h>

#include "common/buffer.h"
#include "tool/base/fatal.h"
#include "tool/base/intern.h"

enum { REMEMBERED_RELEASES = 256 };

enum list { LIST_WAITERS, LIST_BLAME, LIST_MEANWHILE };

/* Names one item of one of a lock's lists. */
struct row {
	uint32_t account, list, stack;
	uint32_t blame, state;
};

struct account *ledger_open_account(struct ledger *ledger, struct lock lock)
{
	struct account *account = must(arena_alloc(&ledger->arena, sizeof(*account)));

	account->lock = lock;
	account->id = (uint32_t)ledger->accounts.count;
	must(array_push(&ledger->accounts, account));
	return account;
}

/* What was stored under the key; `fresh` is stored if nothing was. */
static uint32_t remember(struct interner *keys, id_list *values, const void *key, size_t size,
			 uint32_t fresh)
{
	uint32_t id = must_intern(keys, key, size);

	if (id == values->count)
		must(array_push(values, fresh));
	return values->items[id];
}

static uint32_t place_of(struct ledger *ledger, struct row row, size_t list_count)
{
	return remember(&ledger->rows, &ledger->row_places, &row, sizeof(row),
			(uint32_t)list_count);
}

static uint32_t make_plain(struct ledger *ledger, uint32_t id)
{
	struct stack stack = profile_user_stack(ledger->profile, id);
	struct buffer shape = {0};

	if (!stack.depth)
		return NO_ID;
	buffer_add_u32(&shape, stack.end);
	buffer_add(&shape, stack.sites + 1, (stack.depth - 1) * sizeof(*stack.sites));
	buffer_add_string(
		&shape,
		perch_location_function(importer_location(ledger->importer, *stack.sites))->name);
	must(!shape.failed);
	id = remember(&ledger->shapes, &ledger->shape_stacks, shape.bytes, shape.size,
		      profile_add_stack(ledger->profile, stack));
	buffer_free(&shape);
	return id;
}

uint32_t ledger_plain_stack(struct ledger *ledger, uint32_t stack)
{
	if (stack == NO_ID)
		return NO_ID;
	must(array_extend(&ledger->plain_stacks, (size_t)stack + 1));
	if (!ledger->plain_stacks.items[stack])
		ledger->plain_stacks.items[stack] = make_plain(ledger, stack) + 1;
	return ledger->plain_stacks.items[stack] - 1;
}

static uint64_t charged_until(const struct waiter *waiter)
{
	return MAX(waiter->start_ns, waiter->account->released_ns);
}

void waiter_block(struct waiter *waiter, struct account *account, uint64_t start_ns)
{
	*waiter = (struct waiter){account, account->last, NULL, start_ns};
	if (!account->blocked_count && !account->owed_ns)
		account->owed_since_ns = charged_until(waiter);
	*(account->last ? &account->last->next : &account->first) = waiter;
	account->last = waiter;
	account->blocked_count++;
	account->charged_sum_ns += charged_until(waiter);
}

uint64_t waiter_unblock(struct waiter *waiter, uint64_t time_ns, bool owed)
{
	struct account *account = waiter->account;
	uint64_t paid_ns = charged_until(waiter);

	*(waiter->previous ? &waiter->previous->next : &account->first) = waiter->next;
	*(waiter->next ? &waiter->next->previous : &account->last) = waiter->previous;
	account->blocked_count--;
	account->charged_sum_ns -= paid_ns;
	if (owed && time_ns > paid_ns)
		account->owed_ns += time_ns - paid_ns;
	return paid_ns;
}

uint64_t account_release(struct account *account, uint64_t time_ns, uint64_t *since_ns)
{
	uint64_t ns = account->owed_ns + account->blocked_count * time_ns - account->charged_sum_ns;

	*since_ns = account->owed_since_ns;
	account->owed_ns = 0;
	account->charged_sum_ns = account->blocked_count * time_ns;
	account->released_ns = account->owed_since_ns = time_ns;
	return ns;
}

void account_remember(struct account *account, struct past_release release)
{
	struct past_release *items = account->releases.items;
	size_t half = REMEMBERED_RELEASES / 2;

	if (account->releases.count == REMEMBERED_RELEASES) {
		account->forgotten_ns = items[half - 1].time_ns;
		memcpy(items, items + half, half * sizeof(*items));
		account->releases.count = half;
	}
	must(array_push(&account->releases, release));
}

void ledger_add_wait(struct ledger *ledger, struct account *account, uint32_t stack,
		     uint32_t thread, uint64_t ns)
{
	struct lock *lock = &account->lock;
	size_t place = place_of(ledger, (struct row){account->id, LIST_WAITERS, stack},
				lock->waiters.count);

	must(array_extend(&lock->waiters, place + 1));
	lock->waiters.items[place].stack = stack;
	lock_share_add(&lock->waiters.items[place], (struct lock_share){stack, thread, 1, ns});
	histogram_add(&lock->waits, ns);
}

size_t ledger_blame(struct ledger *ledger, struct account *account, struct lock_share release)
{
	struct lock *lock = &account->lock;
	size_t place = place_of(ledger, (struct row){account->id, LIST_BLAME, release.stack},
				lock->blame.count);

	must(array_extend(&lock->blame, place + 1));
	lock->blame.items[place].release.stack = release.stack;
	lock_share_add(&lock->blame.items[place].release, release);
	return place;
}

void ledger_explain(struct ledger *ledger, struct account *account, size_t blame_place, uint64_t ns,
		    const history *episodes, uint64_t from_ns, uint64_t to_ns)
{
	struct lock_blame *blame = &account->lock.blame.items[blame_place];

	for (size_t i = episodes->count; i-- > 0 && episodes->items[i].end_ns > from_ns;) {
		const struct episode *episode = &episodes->items[i];
		uint64_t start_ns = MAX(episode->start_ns, from_ns),
			 end_ns = MIN(episode->end_ns, to_ns);
		struct row row = {account->id, LIST_MEANWHILE,
				  ledger_plain_stack(ledger, episode->stack), (uint32_t)blame_place,
				  episode->state};
		struct lock_activity *activity;
		size_t place;

		if (start_ns >= end_ns)
			continue;
		place = place_of(ledger, row, blame->meanwhile.count);
		must(array_extend(&blame->meanwhile, place + 1));
		activity = &blame->meanwhile.items[place];
		activity->stack = row.stack;
		activity->state = episode->state;
		activity->wait_ns +=
			(uint64_t)((__uint128_t)ns * (end_ns - start_ns) / (to_ns - from_ns));
	}
}

static int compare_locks(const void *left, const void *right)
{
	const struct lock *a = left, *b = right;

	if (a->waits.total_ns != b->waits.total_ns)
		return COMPARE(b->waits.total_ns, a->waits.total_ns);
	return COMPARE(a->address, b->address);
}

static const char *name_by_use(struct ledger *ledger, const struct lock *lock)
{
	const struct perch_frame *frame = NULL;
	struct buffer text = {0};
	const char *name;

	for (size_t i = 0; !frame && i < lock->waiters.count; i++)
		if (lock->waiters.items[i].stack != NO_ID)
			frame = acquiring_frame(
				ledger->importer,
				profile_stack(ledger->profile, lock->waiters.items[i].stack));
	buffer_printf(&text, "%s", lock_kind_name(lock->kind));
	if (frame)
		buffer_printf(&text, " in %s", frame->name);
	else if (lock->address)
		buffer_printf(&text, " at 0x%" PRIx64, lock->address);
	if (frame && frame->file)
		buffer_printf(&text, " (%s:%u)", basename(frame->file), frame->line);
	must(!text.failed);
	name = profile_string(ledger->profile, (const char *)text.bytes);
	buffer_free(&text);
	return name;
}

static bool is_idle(const struct ledger *ledger, const struct account *account)
{
	const struct lock *lock = &account->lock;
	uint32_t stack = lock->waiters.count ? lock->waiters.items[0].stack : NO_ID;
	enum lock_kind kind = lock->kind;

	if (account->is_gil)
		return false;
	if (kind == LOCK_CONDITION && stack != NO_ID &&
	    is_entering_monitor(ledger->importer, profile_stack(ledger->profile, stack)))
		return false;
	return kind == LOCK_CONDITION || kind == LOCK_JOIN || kind == LOCK_PARK ||
	       (may_guard_or_signal(kind) && !account->released_by_waiter);
}

static void complete(struct ledger *ledger, struct account *account)
{
	struct lock *lock = &account->lock;

	lock_sort_stacks(lock);
	lock->unblamed_ns = lock->waits.total_ns;
	array_for_each(blame, &lock->blame)
		lock->unblamed_ns -= MIN(blame->release.wait_ns, lock->unblamed_ns);
	lock->idle = is_idle(ledger, account);
	array_free(&account->releases);
	if (!lock->name)
		lock->name = name_by_use(ledger, lock);
}

void ledger_close(struct ledger *ledger)
{
	lock_list unused = {0};

	array_for_each(account, &ledger->accounts) {
		lock_list *list = (*account)->lock.waits.count ? &ledger->profile->locks : &unused;

		complete(ledger, *account);
		must(array_push(list, (*account)->lock));
	}
	array_sort(&ledger->profile->locks, compare_locks);
	lock_list_free(&unused);
	array_free(&ledger->accounts);
	array_free(&ledger->plain_stacks);
	array_free(&ledger->row_places);
	array_free(&ledger->shape_stacks);
	interner_free(&ledger->rows);
	interner_free(&ledger->shapes);
	arena_free(&ledger->arena);
}
