/* The bytes of perch's additions to perf.data. Recordings hold them, so they must never change. */
#include "lib/file/extension.h"

#include "lib/session/source.h"
#include "lib/symbol/module.h"
#include "tests/lib/harness.h"

#define ROUNDS 5000

/* A mark, an unknown chunk, event 0 with a field from a later version, a note, and padding. */
static const char payload[] = "PERCHEXT\1"
			      "\1\0"
			      "\x63\3abc"
			      "\3\x08\0\1tick\0\x7f"
			      "\4\x0c\1ring\0small\0"
			      "\0\0";

static struct perch_session *session_with_an_event(void)
{
	struct perch_session *session = perch_session_new(NULL, NULL);

	assert_non_null(session);
	assert_non_null(session_add_event(session, &(union attr){0}, "unnamed", NULL));
	return session;
}

static bool load(struct perch_session *session, const void *bytes, size_t size)
{
	return extension_load(session, bytes, size, &(struct names_expansion){0});
}

static struct buffer payload_of_names(const void *bytes, size_t size)
{
	struct buffer whole = {0};

	extension_start(&whole);
	extension_add_names(&whole, &(struct buffer){.bytes = (uint8_t *)bytes, .size = size});
	return whole;
}

TEST(version_1_is_read_and_unknown_parts_are_skipped)
{
	struct perch_session *session = session_with_an_event();
	const struct perch_note *note;

	assert_true(load(session, payload, sizeof(payload)));
	assert_int_equal(extension_find_mark(payload, sizeof(payload)), EXTENSION_BEGINS);
	assert_string_equal(perch_event_name(perch_session_event(session, 0)), "tick");
	assert_true(perch_session_event(session, 0)->stores_stack_end);
	note = perch_session_note(session, 0);
	assert_non_null(note);
	assert_int_equal(note->kind, PERCH_NOTE_DEGRADED);
	assert_string_equal(note->text, "small");
	perch_session_free(session);
}

TEST(foreign_bytes_are_ignored_and_a_newer_version_warns)
{
	static const char newer[] = "PERCHEXT\2\4\1";
	struct perch_session *session = session_with_an_event();

	assert_true(load(session, payload + 1, sizeof(payload) - 1));
	assert_true(load(session, NULL, 0));
	assert_null(perch_session_note(session, 0));
	assert_true(load(session, newer, sizeof(newer)));
	assert_non_null(strstr(perch_session_note(session, 0)->text, "upgrade perch"));
	perch_session_free(session);
}

TEST(damage_is_reported_and_does_no_harm)
{
	struct perch_session *session = session_with_an_event();
	struct buffer whole = {0}, names = {0};
	size_t refused = 0;
	uint64_t seed = 1;

	buffer_add(&whole, payload, sizeof(payload) - 3);
	buffer_add(&names, payload, sizeof(payload));
	extension_add_names(&whole, &names);
	for (int i = 0; i < ROUNDS; i++) {
		size_t size = 1 + random_next(&seed) % whole.size;
		uint8_t *copy = malloc(size);

		assert_non_null(copy);
		memcpy(copy, whole.bytes, size);
		copy[random_next(&seed) % size] = (uint8_t)random_next(&seed);
		refused += !load(session, copy, size);
		extension_find_mark(copy, size);
		free(copy);
	}
	assert_in_range(refused, ROUNDS / 4, ROUNDS - 1);
	buffer_free(&whole);
	buffer_free(&names);
	perch_session_free(session);
}

TEST(an_events_name_outlasts_its_renaming)
{
	struct perch_session *session = session_with_an_event();
	const char *name = perch_event_name(perch_session_event(session, 0));

	assert_true(load(session, payload, sizeof(payload)));
	assert_string_equal(name, "unnamed");
	perch_session_free(session);
}

TEST(unknown_items_are_skipped_and_a_newer_block_warns)
{
	/* A module, an item of a later version, and a function of 16 bytes at 0x20. */
	static const char block[] = "\1"
				    "\1\0\0inode 7 /gone\0\0"
				    "\x63\3xyz"
				    "\2\x40\x10work";
	struct buffer known = payload_of_names(block, sizeof(block));
	struct buffer newer = payload_of_names("\2?", 2);
	struct perch_session *session = session_with_an_event();
	const struct perch_module *module;

	assert_true(load(session, known.bytes, known.size));
	module = module_for_file(session_modules(session),
				 &(struct perch_mmap){.path = "/gone", .inode = 7}, 1);
	assert_string_equal(perch_location_function(perch_module_locate(module, 0x2f))->name,
			    "work");
	assert_true(load(session, newer.bytes, newer.size));
	assert_non_null(strstr(perch_session_note(session, 0)->text, "upgrade perch"));
	buffer_free(&known);
	buffer_free(&newer);
	perch_session_free(session);
}

TEST(blocks_that_expand_absurdly_are_refused_however_many)
{
	enum { SIZE = 1 << 20, TRIES = 100 };
	struct perch_session *session = session_with_an_event();
	struct names_expansion names = {0};
	static uint8_t block[SIZE] = {2};
	struct buffer bomb = payload_of_names(block, SIZE);
	size_t loaded = 0;

	for (int i = 0; i < TRIES; i++)
		loaded += extension_load(session, bomb.bytes, bomb.size, &names);
	assert_in_range(loaded, 1, TRIES / 2);
	buffer_free(&bomb);
	perch_session_free(session);
}
