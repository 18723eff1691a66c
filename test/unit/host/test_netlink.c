/* SPDX-License-Identifier: BSD-3-Clause */

/* Replies that the guest's kernel cannot be made to send: other versions', cut or damaged ones. */

#include <arpa/inet.h>
#include <errno.h>
#include <linux/dcbnl.h>
#include <linux/devlink.h>
#include <linux/genetlink.h>
#include <rdma/rdma_netlink.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "host_netlink.h"

static union {
	struct nlmsghdr header;
	char bytes[4096];
} reply;
static struct nlmsghdr *const message = &reply.header;

static struct fault_health health;
static struct fmsg_parser fmsg;
static char lines[256];

static void
start(uint16_t type, size_t header_size)
{
	mnl_nlmsg_put_header(&reply)->nlmsg_type = type;
	mnl_nlmsg_put_extra_header(message, header_size);
}

static int
parse(mnl_cb_t callback, void *arg)
{
	return netlink_parse(message, message->nlmsg_len, callback, arg);
}

static void
keep_line(struct host_sink *sink UTIL_UNUSED, const struct host_message *line)
{
	size_t used = strlen(lines);

	snprintf(lines + used, sizeof(lines) - used, "%llx %d %u %.*s;",
		 (unsigned long long)line->ticks, line->lost, line->event_id, (int)line->length,
		 line->text);
}

static int
reset(void **state UTIL_UNUSED)
{
	static struct host_sink sink = {.message = keep_line};

	health = (struct fault_health){0};
	fmsg = (struct fmsg_parser){.health = &health, .sink = &sink};
	lines[0] = '\0';
	return 0;
}

/* Each item is a reply of its own, so that every possible cut is tried. */
static void
item(uint16_t type, const void *data, size_t size)
{
	struct nlattr *nest;

	start(NLMSG_MIN_TYPE, GENL_HDRLEN);
	nest = mnl_attr_nest_start(message, DEVLINK_ATTR_FMSG);
	mnl_attr_put(message, type, size, data);
	mnl_attr_nest_end(message, nest);
	assert_int_equal(parse(devlink_parse_fmsg, &fmsg), 1);
}

static void
name(const char *text)
{
	item(DEVLINK_ATTR_FMSG_PAIR_NEST_START, "", 0);
	item(DEVLINK_ATTR_FMSG_OBJ_NAME, text, strlen(text) + 1);
}

#define VALUE(type, value) item(DEVLINK_ATTR_FMSG_OBJ_VALUE_DATA, &(type){value}, sizeof(type))
#define PAIR(text, type, value) (name(text), VALUE(type, value))

static void
trace_line(uint64_t ticks, bool lost, const char *text)
{
	PAIR("timestamp", uint64_t, ticks);
	PAIR("lost", uint8_t, lost);
	PAIR("event_id", uint8_t, 3);
	name("msg");
	item(DEVLINK_ATTR_FMSG_OBJ_VALUE_DATA, text, strlen(text) + 1);
}

static void
test_a_dump_gives_the_buffer_and_the_lines(void **state UTIL_UNUSED)
{
	static const uint8_t expected[FAULT_RAW_SIZE] = {
		[0x03] = 1,    [0x07] = 2,    [0x0b] = 3,    [0x0f] = 4,    [0x13] = 5,
		[0x17] = 6,    [0x23] = 0xe1, [0x27] = 0xca, [0x2f] = 0x77, [0x30] = 0x16,
		[0x36] = 0x02, [0x37] = 0x12, [0x38] = 0x8a, [0x3c] = 7,    [0x3d] = 8,
		[0x3e] = 0x8a, [0x3f] = 0x02,
	};

	PAIR("syndrome", uint8_t, 8);
	PAIR("fw_miss_counter", uint32_t, 1);
	name("health buffer");
	name("assert_var");
	for (uint32_t i = 1; i <= 20; i++)
		VALUE(uint32_t, i);
	PAIR("assert_exit_ptr", uint32_t, 0xe1);
	PAIR("assert_callra", uint32_t, 0xca);
	PAIR("time", uint32_t, 0x77);
	PAIR("hw_id", uint32_t, 0x212);
	PAIR("rfr", uint8_t, 1);
	PAIR("severity", uint8_t, 2);
	PAIR("irisc_index", uint8_t, 7);
	PAIR("synd", uint8_t, 8);
	PAIR("ext_synd", uint32_t, 0x8a02);
	assert_true(health.present & FAULT_HEALTH_NO_FW_VERSION);
	PAIR("raw_fw_ver", uint32_t, 0x16000000);
	name("dump fw traces");
	trace_line(0x123456789a, false, "one");
	trace_line(0xb, true, "");

	assert_memory_equal(health.buffer, expected, sizeof(expected));
	assert_int_equal(health.present, FAULT_HEALTH_HAS_SYNDROME | FAULT_HEALTH_HAS_BUFFER |
						 FAULT_HEALTH_HAS_STALL);
	assert_false(health.stalled);
	assert_string_equal(lines, "123456789a 0 3 one;b 1 3 ;");
}

static void
test_a_stall_has_no_buffer(void **state UTIL_UNUSED)
{
	PAIR("syndrome", uint8_t, 0);
	PAIR("fw_miss_counter", uint32_t, 3);
	assert_true(health.stalled);
	assert_int_equal(health.present, FAULT_HEALTH_HAS_SYNDROME | FAULT_HEALTH_HAS_STALL);
}

static void
test_a_new_syndrome_drops_the_old_buffer(void **state UTIL_UNUSED)
{
	static const uint8_t only_syndrome[FAULT_RAW_SIZE] = {[0x3d] = 9};

	name("health buffer");
	PAIR("synd", uint8_t, 8);
	PAIR("hw_id", uint32_t, 0x212);
	fmsg = (struct fmsg_parser){.health = &health};
	PAIR("Syndrome", uint8_t, 8);
	assert_true(health.present & FAULT_HEALTH_HAS_BUFFER);
	PAIR("Syndrome", uint8_t, 9);
	assert_int_equal(health.present, FAULT_HEALTH_HAS_SYNDROME);
	assert_memory_equal(health.buffer, only_syndrome, sizeof(only_syndrome));
}

static int
ending(uint16_t type, int code)
{
	start(type, sizeof(code));
	memcpy(mnl_nlmsg_get_payload(message), &code, sizeof(code));
	return parse(NULL, NULL);
}

static void
test_errors_end_a_reply(void **state UTIL_UNUSED)
{
	assert_int_equal(ending(NLMSG_ERROR, 0), 0);
	assert_int_equal(ending(NLMSG_ERROR, -EPERM), -EPERM);
	assert_int_equal(ending(NLMSG_DONE, 0), 0);
	assert_int_equal(ending(NLMSG_DONE, -ENOMSG), -ENOMSG);
	assert_int_equal(ending(NLMSG_DONE, INT32_MIN), -EBADMSG);
	assert_int_equal(netlink_parse(message, message->nlmsg_len - 1, NULL, NULL), -EBADMSG);
	message->nlmsg_len = UINT32_MAX - 3;
	assert_int_equal(netlink_parse(message, sizeof(reply), NULL, NULL), -EBADMSG);
}

static void
keep_qp(void *arg, const struct host_qp *qp)
{
	struct host_qp *kept = arg;

	assert_int_equal(kept->qpn, 0);
	*kept = *qp;
}

static void
test_a_qp_without_a_state_is_left_out(void **state UTIL_UNUSED)
{
	struct host_qp qp = {0};
	struct qp_parser parser = {.callback = keep_qp, .arg = &qp};
	struct nlattr *table;

	start(NLMSG_MIN_TYPE, 0);
	table = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_QP);
	for (uint32_t qpn = 1; qpn <= 2; qpn++) {
		struct nlattr *entry = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_QP_ENTRY);

		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, qpn);
		mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, 2);
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_RQPN, 0x77);
		mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_KERN_NAME, "nvme\033rdma_and_more");
		if (qpn == 2)
			mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_STATE, 6);
		mnl_attr_nest_end(message, entry);
	}
	mnl_attr_nest_end(message, table);
	assert_int_equal(parse(rdma_parse_qps, &parser), 1);
	assert_true(qp.qpn == 2 && qp.type == 2 && qp.state == 6 && qp.pid == 0);
	assert_true(qp.has_peer && qp.peer_qpn == 0x77);
	assert_string_equal(qp.owner, "nvme\\x1brdma_an");
}

static void
keep_connection(void *kept, const struct host_connection *connection)
{
	*(struct host_connection *)kept = *connection;
}

static void
test_a_connection_has_its_peers_address_and_may_be_closing(void **state UTIL_UNUSED)
{
	static const uint8_t mapped[16] = {[10] = 0xff, 0xff, 192, 0, 2, 7};
	union {
		struct sockaddr_storage storage;
		struct sockaddr_in v4;
	} peer = {0};
	struct host_connection kept = {0};
	struct connection_parser parser = {keep_connection, &kept};

	peer.v4.sin_family = AF_INET;
	inet_pton(AF_INET, "192.0.2.7", &peer.v4.sin_addr);
	/* These are the kernel's states CONNECT and DISCONNECT. */
	for (uint8_t cm_state = 5; cm_state <= 6; cm_state++) {
		struct nlattr *table, *entry;

		start(NLMSG_MIN_TYPE, 0);
		table = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_CM_ID);
		entry = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY);
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, 17);
		mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_STATE, cm_state);
		mnl_attr_put(message, RDMA_NLDEV_ATTR_RES_DST_ADDR, sizeof(peer), &peer);
		mnl_attr_nest_end(message, entry);
		mnl_attr_nest_end(message, table);
		assert_int_equal(parse(rdma_parse_connections, &parser), 1);
		assert_true(kept.qpn == 17 && kept.has_address && kept.closing == (cm_state == 6));
		assert_memory_equal(kept.address, mapped, sizeof(mapped));
	}
}

static void
test_the_priorities_with_flow_control(void **state UTIL_UNUSED)
{
	struct ieee_pfc pfc = {.pfc_cap = 8, .pfc_en = 0x28};
	int priorities = -1;
	struct nlattr *nest;

	start(NLMSG_MIN_TYPE, sizeof(struct dcbmsg));
	mnl_attr_put_strz(message, DCB_ATTR_IFNAME, "ens1f0");
	assert_int_equal(parse(pfc_parse, &priorities), 1);
	assert_int_equal(priorities, -1);
	nest = mnl_attr_nest_start(message, DCB_ATTR_IEEE);
	mnl_attr_put(message, DCB_ATTR_IEEE_PFC, sizeof(pfc), &pfc);
	mnl_attr_nest_end(message, nest);
	assert_int_equal(parse(pfc_parse, &priorities), 1);
	assert_int_equal(priorities, 0x28);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_a_dump_gives_the_buffer_and_the_lines, reset),
		cmocka_unit_test_setup(test_a_stall_has_no_buffer, reset),
		cmocka_unit_test_setup(test_a_new_syndrome_drops_the_old_buffer, reset),
		cmocka_unit_test(test_a_connection_has_its_peers_address_and_may_be_closing),
		cmocka_unit_test(test_the_priorities_with_flow_control),
		cmocka_unit_test(test_errors_end_a_reply),
		cmocka_unit_test(test_a_qp_without_a_state_is_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
