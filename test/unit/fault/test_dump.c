/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect.h"

#define ENTRIES 8
#define TX_LINE \
	"Unexpected CQE error syndrome 0x04 CQN = 8 SQN = 300 wqe_counter = 2 wq_ci = 3 cq_ci = " \
	"21"
#define RX_LINE \
	"Unexpected CQE error syndrome 0x04 CQN = 70 RQN = 300 wqe_counter = 2 rq_ci = 3 cq_ci = " \
	"22"

struct file {
	char *text;
	size_t length;
};

static void
print_ring(FILE *out, const char *name, const uint8_t *ring, size_t size)
{
	fprintf(out, "MLX5 Error %s: at [0x1000], len=%zu\n", name, size);
	for (size_t offset = 0; offset < size; offset += 16) {
		fprintf(out, "%08zX:", offset);
		for (size_t i = 0; i < 16; i++)
			fprintf(out, " %02X", ring[offset + i]);
		fputs(" | ................\n", out);
	}
	fputs("\n\n\n", out);
}

/* Every CQE fits the first line; its vendor syndrome is its index. */
static struct file
write_file(bool tx, size_t cqe_size, uint8_t wqe_index)
{
	uint8_t cq[ENTRIES * 128] = {0};
	uint8_t wq[4 * 64] = {[2 * 64 + 2] = wqe_index, 0x29, 0, 0x01, 0x2c, 3};
	struct file file;
	FILE *out = open_memstream(&file.text, &file.length);

	assert_non_null(out);
	for (size_t i = 0; i < ENTRIES; i++) {
		uint8_t tail[] = {i,	0x04, 0x29, 0, tx ? 0x01 : 0x77,
				  0x2c, 0,    2,    0, tx ? 0xd0 : 0xe0};

		/* The vector receive path has already counted the error's entry. */
		if (tx || i != 6)
			memcpy(cq + (i + 1) * cqe_size - sizeof(tail), tail, sizeof(tail));
	}
	fprintf(out, "%s\n\n\n", tx ? TX_LINE : RX_LINE);
	print_ring(out, "CQ", cq, ENTRIES * cqe_size);
	print_ring(out, tx ? "SQ" : "RQ", wq, sizeof(wq));
	fclose(out);
	return file;
}

static void
test_newest_error_is_found(void **state UTIL_UNUSED)
{
	for (int variant = 0; variant < 4; variant++) {
		bool tx = variant & 1;
		struct file file = write_file(tx, variant & 2 ? 128 : 64, 2);
		struct fault_error error;

		assert_int_equal(fault_from_dump(&error, file.text, file.length), 0);
		assert_int_equal(error.vendor_syndrome, 5);
		assert_int_equal(error.qpn, 300);
		assert_int_equal(error.source, FAULT_SOURCE_NET_MLX5);
		assert_int_equal(error.cause, FAULT_CAUSE_LOCAL_PROTECTION);
		assert_int_equal(error.queue_type, tx ? FAULT_QUEUE_SQ : FAULT_QUEUE_RQ);
		assert_int_equal(error.wqe_length, tx ? 64 : 0);
		assert_int_equal(error.wqe[3], tx ? 0x29 : 0);
		free(file.text);
	}
}

/* The first line names the flush of WQE 7, in entry 1. An error and a flush precede it. */
static void
test_the_error_behind_a_receive_flush_is_found(void **state UTIL_UNUSED)
{
	for (int is_old = 0; is_old <= 1; is_old++) {
		uint8_t cq[ENTRIES][64] = {
			[7] = {[0] = 1, [55] = 0x04, [61] = is_old ? 200 : 5, [63] = 0xe0},
			[0] = {[0] = 1, [55] = 0x05, [61] = 6, [63] = 0xe0},
			[1] = {[0] = 1, [55] = 0x05, [61] = 7, [63] = 0xe0},
		};
		struct fault_error error;
		struct file file;
		FILE *out = open_memstream(&file.text, &file.length);

		fputs("Unexpected CQE error syndrome 0x05 CQN = 70 RQN = 300 wqe_counter = 7 "
		      "rq_ci = 3 cq_ci = 10\n",
		      out);
		print_ring(out, "CQ", (const uint8_t *)cq, sizeof(cq));
		fclose(out);
		assert_int_equal(fault_from_dump(&error, file.text, file.length), 0);
		assert_int_equal(error.cause,
				 is_old ? FAULT_CAUSE_FLUSHED : FAULT_CAUSE_LOCAL_PROTECTION);
		assert_int_equal(error.qpn, 300);
		free(file.text);
	}
}

static void
test_reused_wqe_is_left_out(void **state UTIL_UNUSED)
{
	struct file file = write_file(true, 64, 6);
	struct fault_error error;

	assert_int_equal(fault_from_dump(&error, file.text, file.length), 0);
	assert_int_equal(error.wqe_length, 0);
	free(file.text);
}

static void
test_half_written_file_is_final_or_says_so(void **state UTIL_UNUSED)
{
	struct file file = write_file(true, 64, 2);
	struct fault_error whole, error;

	fault_from_dump(&whole, file.text, file.length);
	for (size_t length = 0; length < file.length; length++) {
		int result = fault_from_dump(&error, file.text, length);

		if (result == 0) {
			assert_memory_equal(&error, &whole, sizeof(error));
			continue;
		}
		assert_int_equal(result, -EAGAIN);
		assert_int_equal(error.syndrome, length > strlen(TX_LINE) ? 4 : 0);
	}
	free(file.text);
}

static void
test_other_files_are_refused(void **state UTIL_UNUSED)
{
	static const char *const texts[] = {
		"something else",
		"Unexpected CQE error syndrome 0x04\n",
		"Unexpected CQE error syndrome 0x104 CQN = 8 SQN = 3 wqe_counter = 2 wq_ci = 3 "
		"cq_ci = 1\n",
		"Unexpected CQE error syndrome 0x04 CQN = 8 SQN = -3 wqe_counter = 2 wq_ci = 3 "
		"cq_ci = 1\n",
	};
	struct fault_error error;

	for (size_t i = 0; i < UTIL_DIM(texts); i++)
		assert_int_equal(fault_from_dump(&error, texts[i], strlen(texts[i])), -EINVAL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_newest_error_is_found),
		cmocka_unit_test(test_the_error_behind_a_receive_flush_is_found),
		cmocka_unit_test(test_reused_wqe_is_left_out),
		cmocka_unit_test(test_half_written_file_is_final_or_says_so),
		cmocka_unit_test(test_other_files_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
