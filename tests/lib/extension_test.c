/* The bytes of perch's additions to perf.data. Recordings hold them, so they must never change. */
#include "lib/file/extension.h"

#include "lib/session/source.h"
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

TEST(version_1_is_read_and_unknown_parts_are_skipped)
{
	struct perch_session *session = session_with_an_event();
	const struct perch_note *note;

	assert_true(extension_load(session, payload, sizeof(payload)));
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

	assert_true(extension_load(session, payload + 1, sizeof(payload) - 1));
	assert_true(extension_load(session, NULL, 0));
	assert_null(perch_session_note(session, 0));
	assert_true(extension_load(session, newer, sizeof(newer)));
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
		refused += !extension_load(session, copy, size);
		extension_find_mark(copy, size);
		free(copy);
	}
	assert_in_range(refused, ROUNDS / 4, ROUNDS - 1);
	buffer_free(&whole);
	buffer_free(&names);
	perch_session_free(session);
}
