/* Encoding is the inverse of decoding, for every layout of a sample. */
#include "lib/record/encode.h"

#include <sys/mman.h>

#include "common/macros.h"
#include "lib/record/decode.h"
#include "tests/lib/harness.h"

#define ROUNDS 2000
#define ID 77
#define ALL_FIELDS (PERF_SAMPLE_WEIGHT_STRUCT * 2 - 1)

static const uint64_t words[] = {11, 22, 33, 44, 55, 66};

struct trip {
	struct perch_event event;
	struct event_table table;
	struct record_storage storage;
	struct buffer bytes;
};

static const struct perch_record *round_trip(struct trip *trip, const struct perch_record *record)
{
	assert_true(record_encode(&trip->bytes, &trip->event.attr.perf, ID, record, 0));
	assert_int_equal(trip->bytes.size % 8, 0);
	assert_true(record_decode(&trip->table, &trip->event, (const void *)trip->bytes.bytes,
				  &trip->storage));
	assert_int_equal(trip->storage.record.kind, record->kind);
	assert_int_equal(trip->storage.record.mode, record->mode);
	return &trip->storage.record;
}

static void trip_free(struct trip *trip)
{
	record_storage_free(&trip->storage);
	buffer_free(&trip->bytes);
}

static void check_sample(const struct perch_record *got, const struct perch_record *sent,
			 uint64_t fields)
{
#define CHECK(field, member) \
	assert_int_equal(got->sample->member, fields &(field) ? sent->sample->member : 0)
	CHECK(PERF_SAMPLE_IP, ip);
	CHECK(PERF_SAMPLE_ADDR, address);
	CHECK(PERF_SAMPLE_CALLCHAIN, callchain_length);
	CHECK(PERF_SAMPLE_RAW, raw_size);
	CHECK(PERF_SAMPLE_BRANCH_STACK, branch_count);
	CHECK(PERF_SAMPLE_STACK_USER, user_stack_size);
	CHECK(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, weight);
	CHECK(PERF_SAMPLE_DATA_SRC, data_source);
	CHECK(PERF_SAMPLE_CODE_PAGE_SIZE, code_page_size);
	assert_int_equal(got->time_ns, fields & PERF_SAMPLE_TIME ? sent->time_ns : 0);
	assert_int_equal(got->cpu, fields & PERF_SAMPLE_CPU ? sent->cpu : -1);
	if (fields & PERF_SAMPLE_READ)
		assert_int_equal(got->sample->values[0].value, sent->sample->values[0].value);
	if (fields & PERF_SAMPLE_REGS_USER)
		assert_int_equal(got->sample->user_registers->values[0], words[1]);
}

TEST(samples_of_any_layout_come_back)
{
	struct perch_registers registers = {PERF_SAMPLE_REGS_ABI_64, 0x15, words};
	uint64_t seed = 1;

	for (int i = 0; i < ROUNDS; i++) {
		struct trip trip = {0};
		struct perf_event_attr *attr = &trip.event.attr.perf;
		struct perch_sample sample = {
			.ip = random_next(&seed),
			.address = random_next(&seed),
			.callchain = words,
			.callchain_length = random_next(&seed) % COUNT_OF(words),
			.raw = words,
			.raw_size = 4 + 8 * (random_next(&seed) % 3),
			.branches = &(struct perch_branch){1, 2, 3},
			.branch_count = 1,
			.values = &(struct perch_value){.value = random_next(&seed)},
			.value_count = 1,
			.user_registers = &registers,
			.user_stack = words,
			.user_stack_size = 8 * (random_next(&seed) % COUNT_OF(words)),
			.weight = 9,
			.data_source = random_next(&seed),
			.code_page_size = 4096,
		};
		struct perch_record record = {PERCH_RECORD_SAMPLE, PERCH_MODE_USER, 123, 4, 5, 6,
					      .sample = &sample};

		attr->sample_type = random_next(&seed) & ALL_FIELDS;
		if (attr->sample_type & PERF_SAMPLE_WEIGHT)
			attr->sample_type &= ~(uint64_t)PERF_SAMPLE_WEIGHT_STRUCT;
		attr->read_format = random_next(&seed) % PERF_FORMAT_MAX;
		attr->sample_regs_user = 0x04; /* the second of the three that were sampled */
		check_sample(round_trip(&trip, &record), &record, attr->sample_type);
		trip_free(&trip);
	}
}

TEST(a_mapping_comes_back_with_its_build_id_and_time)
{
	struct trip trip = {.event.attr.perf = {.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_TID,
						.sample_id_all = 1}};
	struct perch_mmap mmap = {0x1000,
				  0x2000,
				  0x3000,
				  "/lib/12345",
				  PROT_EXEC,
				  .build_id = (const uint8_t *)words,
				  .build_id_size = 20};
	const struct perch_record *got =
		round_trip(&trip, &(struct perch_record){PERCH_RECORD_MMAP, PERCH_MODE_USER, 123, 4,
							 5, .mmap = &mmap});

	assert_int_equal(got->time_ns, 123);
	assert_int_equal(got->mmap->offset, mmap.offset);
	assert_string_equal(got->mmap->path, mmap.path);
	assert_memory_equal(got->mmap->build_id, words, mmap.build_id_size);
	trip_free(&trip);
}

TEST(a_record_that_is_too_large_leaves_the_buffer_alone)
{
	static const uint64_t deep[RECORD_MAX_SIZE / 8];
	struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_CALLCHAIN};
	struct perch_sample sample = {.callchain = deep, .callchain_length = COUNT_OF(deep)};
	struct buffer bytes = {0};

	assert_false(record_encode(&bytes, &attr, ID,
				   &(struct perch_record){PERCH_RECORD_SAMPLE, .sample = &sample},
				   0));
	assert_int_equal(bytes.size, 0);
	buffer_free(&bytes);
}
