/* SPDX-License-Identifier: BSD-3-Clause */

/* Offsets and numbers are written out here, so that lib/prm is checked rather than trusted. */

#include <infiniband/mlx5dv.h>

#include "collect.h"
#include "prm.h"

static struct collected
fields_of(const struct fault_error *error)
{
	struct collected out = collect();

	fault_error_fields(error, &out.fields);
	return out;
}

static void
test_cqe_in_rdma_cores_layout(void **state UTIL_UNUSED)
{
	struct mlx5_err_cqe cqe = {
		.vendor_err_synd = 0x52,
		.syndrome = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
		.s_wqe_opcode_qpn = htobe32(MLX5_OPCODE_RDMA_READ << 24 | 0xabcdef),
		.wqe_counter = htobe16(0x1234),
		.op_own = MLX5_CQE_REQ_ERR << 4 | 1,
	};
	struct fault_error error;
	char line[512];

	((uint8_t *)&cqe)[0x34] = 0x93;
	((uint8_t *)&cqe)[0x35] = 0x10;
	assert_true(fault_from_cqe(&error, &cqe));
	assert_holds(fields_of(&error).text,
		     " cause=local_protection side=requester vendor=mlx5 queue_type=qp "
		     "qpn=0xabcdef syndrome=0x4 wc_status=0x4 vendor_syndrome=0x52 "
		     "hw_syndrome=0x93 hw_syndrome_type=0x1 wqe_opcode=0x10 wqe_counter=0x1234 ");
	assert_holds(fields_of(&error).text, " vendor_meaning=the memory key had been freed");
	fault_error_describe(&error, line, sizeof(line));
	assert_holds(line, "local_protection on qp 0xabcdef (requester), syndrome 0x04");
	assert_lacks(line, "unless");
	error.cause = FAULT_CAUSE_RETRY_EXCEEDED;
	fault_error_describe(&error, line, sizeof(line));
	assert_holds(line, "look at: the peer, then the fabric, unless this host's own link");

	cqe.op_own = MLX5_CQE_RESP_ERR << 4;
	assert_true(fault_from_cqe(&error, &cqe));
	assert_holds(fields_of(&error).text, " meaning=a receive buffer");
	assert_lacks(fields_of(&error).text, "wqe_opcode");
	cqe.op_own = MLX5_CQE_INVALID << 4;
	assert_false(fault_from_cqe(&error, &cqe));
	assert_int_equal(error.present, 0);
}

static void
test_syndromes_and_statuses(void **state UTIL_UNUSED)
{
	static const struct {
		uint8_t syndrome;
		uint8_t status;
		const char *cause;
	} pairs[] = {
		{0x01, 1, "local_length"},     {0x02, 2, "local_qp_op"},
		{0x04, 4, "local_protection"}, {0x05, 5, "flushed"},
		{0x06, 6, "mw_bind"},	       {0x10, 7, "bad_response"},
		{0x11, 8, "local_access"},     {0x12, 9, "remote_invalid_request"},
		{0x13, 10, "remote_access"},   {0x14, 11, "remote_op"},
		{0x15, 12, "retry_exceeded"},  {0x16, 13, "rnr_retry_exceeded"},
		{0x22, 16, "remote_abort"},
	};
	struct fault_error error;

	for (size_t i = 0; i < UTIL_DIM(pairs); i++) {
		assert_true(fault_from_syndrome(&error, FAULT_VENDOR_MLX5, pairs[i].syndrome));
		assert_int_equal(error.wc_status, pairs[i].status);
		assert_string_equal(fault_cause_name(error.cause), pairs[i].cause);
		assert_true(fault_from_wc(&error, FAULT_VENDOR_MLX5, pairs[i].status, 0, 1));
		assert_int_equal(error.syndrome, pairs[i].syndrome);
		assert_string_equal(fault_cause_name(error.cause), pairs[i].cause);
	}
	assert_false(fault_from_wc(&error, FAULT_VENDOR_MLX5, IBV_WC_SUCCESS, 0, 1));
	assert_true(fault_from_wc(&error, FAULT_VENDOR_MLX5, 0x100 + IBV_WC_RETRY_EXC_ERR, 0, 1));
	assert_int_equal(error.cause, FAULT_CAUSE_UNKNOWN);
	assert_false(error.present & (FAULT_HAS_WC_STATUS | FAULT_HAS_SYNDROME));
}

static void
test_vendor_meaning_needs_all_its_evidence(void **state UTIL_UNUSED)
{
	struct fault_error error;

	fault_from_wc(&error, FAULT_VENDOR_MLX5, IBV_WC_RETRY_EXC_ERR, 0x81, 1);
	assert_holds(fields_of(&error).text, " vendor_evidence=second hand");
	fault_from_wc(&error, FAULT_VENDOR_OTHER, IBV_WC_RETRY_EXC_ERR, 0x81, 1);
	assert_holds(fields_of(&error).text, " vendor_meaning=unknown ");
	assert_lacks(fields_of(&error).text, " syndrome=");
	fault_from_wc(&error, FAULT_VENDOR_MLX5, IBV_WC_REM_OP_ERR, 0x81, 1);
	assert_null(fault_vendor_syndrome_find(&error));
	/* A work completion has no hardware syndrome. */
	fault_from_wc(&error, FAULT_VENDOR_MLX5, IBV_WC_LOC_PROT_ERR, 0x52, 1);
	assert_null(fault_vendor_syndrome_find(&error));
}

static void
test_error_eqes(void **state UTIL_UNUSED)
{
	static const struct {
		uint8_t eqe[FAULT_RAW_SIZE];
		const char *fields;
	} cases[] = {
		{{[1] = 0x05, [0x34] = 2, [0x3b] = 7},
		 "queue_fatal side=requester vendor=mlx5 queue_type=sq qpn=0x7 "},
		{{[1] = 0x05, [0x3b] = 7}, "queue_fatal vendor=mlx5 queue_type=qp qpn=0x7 "},
		{{[1] = 0x10, [0x34] = 6, [0x3b] = 7},
		 "remote_invalid_request side=responder vendor=mlx5 queue_type=dct qpn=0x7 "},
		{{[1] = 0x11, [0x34] = 1, [0x3b] = 7},
		 "local_access side=responder vendor=mlx5 queue_type=rq qpn=0x7 "},
		{{[1] = 0x07, [0x3b] = 7}, "look_at=the fabric"},
		{{[1] = 0x12, [0x3b] = 7}, "queue_type=srq qpn=0x7 "},
		{{[1] = 0x18, [0x34] = 1, [0x37] = 9}, "queue_type=xrq qpn=0x9 "},
		{{[1] = 0x1d, [0x3b] = 7},
		 "key_violation side=responder vendor=mlx5 queue_type=dct qpn=0x7 "},
		{{[1] = 0x04, [0x23] = 5, [0x2b] = 1},
		 "cq_overrun vendor=mlx5 queue_type=cq qpn=0x5 "},
		{{[1] = 0x04, [0x23] = 5, [0x2b] = 2}, "meaning=the device could not write"},
	};
	struct fault_error error;

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		assert_true(fault_from_eqe(&error, cases[i].eqe));
		assert_holds(fields_of(&error).text, cases[i].fields);
		assert_lacks(fields_of(&error).text, "syndrome=");
	}
	assert_false(fault_from_eqe(&error, (uint8_t[FAULT_RAW_SIZE]){[1] = 0x13}));
}

static void
test_verbs_events_types_and_states(void **state UTIL_UNUSED)
{
	struct fault_error error;

	assert_false(fault_from_async_event(&error, FAULT_VENDOR_MLX5, IBV_EVENT_PORT_ERR, 1));
	assert_false(fault_from_async_event(&error, FAULT_VENDOR_MLX5, UINT32_MAX, 1));
	assert_true(fault_from_async_event(&error, FAULT_VENDOR_MLX5, IBV_EVENT_QP_ACCESS_ERR, 3));
	assert_int_equal(error.cause, FAULT_CAUSE_LOCAL_ACCESS);
	fault_set_verbs_type(&error, IBV_QPT_RAW_PACKET);
	fault_set_verbs_state(&error, IBV_QPS_UNKNOWN);
	assert_false(error.present & (FAULT_HAS_QP_TYPE | FAULT_HAS_QP_STATE));
	fault_set_verbs_type(&error, IBV_QPT_UC);
	fault_set_verbs_state(&error, IBV_QPS_SQE);
	assert_int_equal(error.qp_state, 4);
	assert_holds(fields_of(&error).text, " qp_type=uc qp_state=sq_error ");
	assert_string_equal(fault_qp_type_name(0x10), "dc_cnak");
}

static void
test_gaudi(void **state UTIL_UNUSED)
{
	struct fault_error error;
	unsigned int known = 0;

	assert_true(fault_from_gaudi(&error, 0xc0123456));
	assert_holds(fields_of(&error).text,
		     " cause=retry_exceeded side=requester vendor=gaudi queue_type=qp qpn=0x123456 "
		     "syndrome=0x40 raw=563412c0 ");
	/* Its 0x05 is not mlx5's flush. */
	fault_from_gaudi(&error, 0x05000001);
	assert_holds(fields_of(&error).text, " cause=invalid_qp side=responder ");
	for (uint32_t syndrome = 0; syndrome < 0x80; syndrome++) {
		fault_from_gaudi(&error, syndrome << 24);
		known += error.cause != FAULT_CAUSE_UNKNOWN;
	}
	assert_int_equal(known, 10);
}

static void
test_damaged_record_stays_printable(void **state UTIL_UNUSED)
{
	struct fault_error error;
	char line[40];

	memset(&error, 0xff, sizeof(error));
	assert_holds(fields_of(&error).text, " owner=\\xff\\xff");
	fault_error_describe(&error, line, sizeof(line));
	assert_int_equal(strlen(line), sizeof(line) - 1);
}

static void
test_every_counter_has_a_meaning(void **state UTIL_UNUSED)
{
	const struct fault_counter_group *group;
	size_t mlx4 = 0;

	for (int kind = 0; kind < PRM_COUNTER_KINDS; kind++)
		for (unsigned int i = 0; i < prm_counter_tables[kind].count; i++)
			if (fault_counter_find(prm_counter_tables[kind].counters[i].name) == NULL)
				fail_msg("%s has no meaning",
					 prm_counter_tables[kind].counters[i].name);
	for (size_t i = 0; (group = fault_counter_group_at(i)) != NULL; i++) {
		for (size_t j = 0; j < group->count; j++) {
			const struct fault_counter *counter = &group->counters[j];

			assert_ptr_equal(fault_counter_find(counter->name), counter);
			assert_true(counter->mlx4 == NULL ||
				    fault_counter_find(counter->mlx4) != NULL);
			mlx4 += strstr(counter->name, "num_") != NULL;
		}
	}
	assert_int_equal(mlx4, 25);
	assert_null(fault_counter_find("lifespan"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_cqe_in_rdma_cores_layout),
		cmocka_unit_test(test_syndromes_and_statuses),
		cmocka_unit_test(test_vendor_meaning_needs_all_its_evidence),
		cmocka_unit_test(test_error_eqes),
		cmocka_unit_test(test_verbs_events_types_and_states),
		cmocka_unit_test(test_gaudi),
		cmocka_unit_test(test_damaged_record_stays_printable),
		cmocka_unit_test(test_every_counter_has_a_meaning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
