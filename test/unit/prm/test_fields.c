/* SPDX-License-Identifier: BSD-3-Clause */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "prm.h"
#include "util.h"

static void
every_field_keeps_its_value_and_its_neighbours(void **state UTIL_UNUSED)
{
	for (unsigned int hi = 0; hi < 32; hi++) {
		for (unsigned int lo = 0; lo <= hi; lo++) {
			unsigned int field = PRM_FIELD(4, hi, lo);
			uint8_t space[13], *buffer = space + 1; /* not aligned */

			memset(space, 0xff, sizeof(space));
			prm_set(buffer, field, 0);
			for (unsigned int bit = 0; bit < 96; bit++)
				assert_int_equal(buffer[bit / 8] >> (7 - bit % 8) & 1,
						 bit < 63 - hi || bit > 63 - lo);
			memset(space, 0, sizeof(space));
			prm_set(buffer, field, UINT32_MAX);
			assert_int_equal(prm_get(buffer, field), (UINT64_C(2) << (hi - lo)) - 1);
			assert_int_equal(__builtin_popcount(prm_get(buffer, PRM_FIELD(4, 31, 0))),
					 hi - lo + 1);
			assert_int_not_equal(field, PRM_NO_FIELD);
		}
	}
}

static void
wide_values_are_big_endian(void **state UTIL_UNUSED)
{
	uint8_t buffer[12] = {0};

	prm_set64(buffer, 4, UINT64_C(0x0102030405060708));
	assert_memory_equal(buffer, "\0\0\0\0\1\2\3\4\5\6\7\10", sizeof(buffer));
	assert_int_equal(prm_get64(buffer, 4), UINT64_C(0x0102030405060708));
}

static void
an_event_is_a_bit_of_a_64_bit_word(void **state UTIL_UNUSED)
{
	for (unsigned int event = 0; event < PRM_EVENT_TYPES; event++) {
		uint8_t mask[PRM_EVENT_MASK_BYTES] = {0};

		prm_set(mask, prm_event_field(event), 1);
		assert_int_equal(prm_get64(mask, event / 64 * sizeof(uint64_t)),
				 UINT64_C(1) << event % 64);
	}
}

static void
registers_have_their_places_in_mcam(void **state UTIL_UNUSED)
{
	assert_int_equal(prm_mcam_group(PRM_REG_MTRC_CAP), 0);
	assert_int_equal(prm_cam_field(PRM_REG_MTRC_CAP), PRM_FIELD(0xc, 0, 0));
	assert_int_equal(prm_cam_field(PRM_REG_MTRC_CTRL), PRM_FIELD(0xc, 3, 3));
	assert_int_equal(prm_mcam_group(PRM_REG_MTIM), 2);
	assert_int_equal(prm_cam_field(PRM_REG_MTIM), PRM_FIELD(0x14, 28, 28));
}

static void
no_two_counters_overlap(void **state UTIL_UNUSED)
{
	static const size_t sizes[] = {PRM_QUERY_Q_OUT_BYTES, PRM_QUERY_VNIC_OUT_BYTES,
				       PRM_QUERY_CONGESTION_OUT_BYTES, PRM_PPCNT_BYTES};

	for (int kind = 0; kind < PRM_COUNTER_KINDS; kind++) {
		const struct prm_counter_table *table = &prm_counter_tables[kind];

		assert_in_range(table->count, 1, PRM_MAX_COUNTERS);
		for (unsigned int i = 0; i < table->count; i++) {
			const struct prm_counter *set = &table->counters[i];
			uint8_t out[PRM_QUERY_VNIC_OUT_BYTES] = {0};

			assert_true(set->offset + set->bits / 8U <= sizes[kind]);
			prm_counter_set(out, set, UINT64_MAX);
			for (unsigned int j = 0; j < table->count; j++)
				if (table->counters[j].group == set->group)
					assert_int_equal(prm_counter_get(out, &table->counters[j]),
							 i == j ? UINT64_MAX >> (64 - set->bits)
								: 0);
		}
	}
}

static void
numbers_have_names_or_none(void **state UTIL_UNUSED)
{
	assert_string_equal(prm_opcode_name(0x805), "ACCESS_REG");
	assert_string_equal(prm_opcode_name(0x507), "2ERR_QP");
	assert_string_equal(prm_status_name(3), "bad parameter");
	assert_string_equal(prm_register_name(0x9042), "MTRC_STDB");
	assert_null(prm_opcode_name(0x10805));
	assert_null(prm_status_name(0xee));
	assert_null(prm_register_name(0));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_keeps_its_value_and_its_neighbours),
		cmocka_unit_test(wide_values_are_big_endian),
		cmocka_unit_test(an_event_is_a_bit_of_a_64_bit_word),
		cmocka_unit_test(registers_have_their_places_in_mcam),
		cmocka_unit_test(no_two_counters_overlap),
		cmocka_unit_test(numbers_have_names_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
