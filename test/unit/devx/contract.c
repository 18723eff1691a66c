/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What every backend must do. The guest runs the same tests through real libmlx5 and Linux, which
 * keeps the imitation of them in this process honest.
 */

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define TRACE_BYTES (64 << 10)
#define COOKIE UINT64_C(0x1122334455667700)

static uint64_t objects_before;
static struct devx_channel channel;
static struct devx_eq eq;

static bool
is_vfio(void)
{
	return devx_access(devx) == DEVX_VFIO;
}

static void
act_on(const char *action, const struct devx_object *object)
{
	char line[128];

	snprintf(line, sizeof(line), "%s%u", action, object->number);
	stand_do(line);
}

static void
listen_for(uint8_t event, const struct devx_object *object)
{
	if (is_vfio()) {
		assert_ok(devx_eq_create(devx, &eq, &event, 1, &error));
		return;
	}
	assert_ok(devx_channel_open(devx, &channel, &error));
	assert_ok(devx_channel_subscribe(&channel, object, event, COOKIE + event, &error));
}

static bool
take_event(uint8_t eqe[PRM_EQE_BYTES])
{
	struct pollfd wait = {.fd = channel.fd, .events = POLLIN};
	struct devx_event event;

	if (is_vfio())
		return devx_eq_poll(&eq, eqe);
	if (poll(&wait, 1, 0) == 0)
		return false;
	assert_int_equal(devx_channel_read(&channel, &event), 1);
	assert_int_equal(event.cookie, COOKIE + prm_get(event.eqe, PRM_EQE_TYPE));
	memcpy(eqe, event.eqe, PRM_EQE_BYTES);
	return true;
}

static void
expect_event(uint8_t type, unsigned int field, uint32_t value)
{
	uint8_t eqe[PRM_EQE_BYTES];

	eventually(take_event(eqe));
	assert_int_equal(prm_get(eqe, PRM_EQE_TYPE), type);
	assert_int_equal(prm_get(eqe, field), value);
}

static int
send_short(enum prm_opcode opcode, struct util_error *why)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES];

	prm_set(in, PRM_CMD_OPCODE, opcode);
	return devx_command(devx, in, sizeof(in), out, sizeof(out), why);
}

static void
identity_and_clock(void **state UTIL_UNUSED)
{
	char version[DEVX_VERSION_SIZE];
	uint64_t first, ticks;

	assert_false(devx_gone(devx));
	assert_int_equal(devx_cap(devx, PRM_CAP_NUM_PORTS), 1);
	assert_int_equal(devx_clock_khz(devx), 156250);
	assert_ok(devx_firmware_version(devx, version, &error));
	assert_string_equal(version, "22.39.1002");
	stand_do("live_patch event=off");
	assert_ok(devx_firmware_version(devx, version, &error));
	assert_string_equal(version, "22.39.1003");

	stand_do("clock set 0x10000000000000");
	assert_ok(devx_clock(devx, &first));
	assert_int_equal(first >> 40, 0x1000);
	eventually(devx_clock(devx, &ticks) == 0 && ticks > first);
	assert_ok(devx_tracer_time(devx, &ticks, &error));
	assert_in_range(ticks, first, first + (UINT64_C(1) << 40));
}

static void
refusals_say_who_refused(void **state UTIL_UNUSED)
{
	struct devx_tracer_caps caps;

	stand_do("fail opcode=NOP status=6 syndrome=0x12ab");
	assert_result(send_short(PRM_OP_NOP, &error), -EREMOTEIO,
		      "firmware refused NOP: resource busy (status 0x6, syndrome 0x12ab)");
	assert_ok(send_short(PRM_OP_NOP, &error));
	if (is_vfio()) {
		assert_result(send_short(PRM_OP_QUERY_DIAGNOSTIC_PARAMS, &error), -EREMOTEIO,
			      "bad operation");
		assert_result(devx_channel_open(devx, &channel, &error), -EOPNOTSUPP, "VFIO");
		return;
	}
	assert_result(send_short(PRM_OP_ACCESS_REG, &error), -EINVAL,
		      "the kernel refused ACCESS_REG");
	assert_result(devx_eq_create(devx, &eq, NULL, 0, &error), -EOPNOTSUPP, "kernel");
	stand_do("set registers refused");
	assert_result(devx_tracer_query(devx, &caps, &error), -EREMOTEIO,
		      "firmware refused read of MTRC_CAP");
	stand_do("set registers read_only");
	assert_ok(devx_tracer_query(devx, &caps, &error));
	assert_result(devx_core_dump(devx, &error), -EREMOTEIO,
		      "firmware refused write of CORE_DUMP");
	stand_do("set registers open");
}

static bool
strings_hold(const struct devx_tracer_caps *caps, const char *text)
{
	bool found = false;

	for (unsigned int i = 0; i < caps->num_sections; i++) {
		size_t size = caps->sections[i].size;
		char *strings = test_malloc(size + 1);

		assert_ok(devx_tracer_read_strings(devx, i, 0, strings, size, &error));
		found |= memmem(strings, size, text, strlen(text)) != NULL;
		test_free(strings);
	}
	return found;
}

static bool
has_block(const struct devx_memory *buffer)
{
	/* The second byte of a block's last event says that it is a timestamp. */
	return ((const volatile uint8_t *)buffer->address)[249] == 0xff;
}

static void
the_tracer_writes_to_our_memory(void **state UTIL_UNUSED)
{
	uint64_t dumps = stand_tally("core_dumps");
	struct devx_tracer_caps caps;
	struct devx_memory buffer;
	bool granted;

	stand_do("owner sibling event=off");
	assert_ok(devx_tracer_acquire(devx, &granted, &error));
	assert_false(granted);
	stand_do("owner none event=off");
	assert_ok(devx_register_listed(devx, PRM_REG_MTRC_CAP, &error));
	assert_ok(devx_tracer_acquire(devx, &granted, &error));
	assert_ok(devx_tracer_query(devx, &caps, &error));
	assert_true(granted && caps.owner && caps.to_memory);
	assert_int_equal(caps.first_string_event, 0x80);
	assert_true(strings_hold(&caps, "core dump %"));

	listen_for(PRM_EVENT_TRACER, NULL);
	assert_ok(devx_memory_alloc(devx, &buffer, TRACE_BYTES, &error));
	assert_result(devx_tracer_configure(devx, &buffer, &error), -EINVAL, "needs a key");
	assert_ok(devx_memory_add_key(devx, &buffer, &error));
	assert_ok(devx_tracer_configure(devx, &buffer, &error));
	assert_ok(devx_tracer_start(devx, &error));
	assert_false(has_block(&buffer));
	stand_do("trace 100");
	expect_event(PRM_EVENT_TRACER, PRM_EQE_SUBTYPE, PRM_TRACER_AVAILABLE);
	assert_true(has_block(&buffer));
	assert_ok(devx_tracer_arm(devx, &error));
	assert_int_equal(stand_tally("tracing"), 1);
	assert_ok(devx_core_dump(devx, &error));
	assert_int_equal(stand_tally("core_dumps"), dumps + 1);

	assert_ok(devx_tracer_stop(devx, &error));
	assert_int_equal(stand_tally("tracing"), 0);
	assert_ok(devx_memory_release(devx, &buffer, &error));
	assert_ok(devx_tracer_release(devx, &error));
	assert_ok(devx_tracer_query(devx, &caps, &error));
	assert_false(caps.owner);
	assert_int_equal(stand_tally("dma_faults") + stand_tally("live_keys_destroyed"), 0);
}

static void
the_filter_is_set_and_read(void **state UTIL_UNUSED)
{
	struct devx_tracer_filter filter = {.mask = 0x80020002, .level = PRM_TRACE_INFO};

	assert_ok(devx_tracer_set_filter(devx, &filter, &error));
	assert_int_equal(stand_tally("mtim_mask"), 0x80020002);
	filter = (struct devx_tracer_filter){0};
	assert_ok(devx_tracer_get_filter(devx, &filter, &error));
	assert_int_equal(filter.mask, 0x80020002);
	assert_int_equal(filter.level, PRM_TRACE_INFO);
}

static void
memory_is_zeroed_and_stays_out_of_children(void **state UTIL_UNUSED)
{
	static const uint8_t zeros[PRM_PAGE_BYTES];
	static uint8_t ours[3 * PRM_PAGE_BYTES];
	struct devx_memory memory;
	int status;
	pid_t child;

	/* qemu-user ignores MADV_DONTFORK. */
	if (getenv("NICDIAG_RUNNER") != NULL)
		skip();
	assert_ok(devx_memory_alloc(devx, &memory, sizeof(zeros), &error));
	assert_memory_equal(memory.address, zeros, sizeof(zeros));
	/* The handlers of fork() may map something else into the hole, as a sanitizer's do. */
	child = _Fork();
	if (child == 0)
		_exit(msync(memory.address, memory.size, MS_ASYNC) == 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_ok(devx_memory_release(devx, &memory, &error));

	assert_ok(devx_memory_register(devx, &memory, ours + 100, sizeof(ours) - 200, &error));
	assert_ok(devx_memory_add_key(devx, &memory, &error));
	assert_ok(devx_memory_release(devx, &memory, &error));
	assert_memory_equal(ours, zeros, sizeof(zeros));
}

static void
a_qp_fails_with_a_cqe_and_an_event(void **state UTIL_UNUSED)
{
	uint8_t cqe[PRM_CQE_BYTES];
	struct devx_cq cq;
	struct devx_qp qp;

	assert_ok(devx_cq_create(devx, &cq, 2, &error));
	assert_ok(devx_qp_create(devx, &qp, &cq, 0, &error));
	listen_for(PRM_EVENT_QUEUE_FATAL, &qp.object);
	/* Several times round the ring, which only our doorbell makes possible. */
	for (int round = 0; round < 5; round++) {
		assert_false(devx_cq_poll(&cq, cqe));
		act_on("qp_error remote_access event=5 flushes=2 qpn=", &qp.object);
		expect_event(PRM_EVENT_QUEUE_FATAL, PRM_EQE_QUEUE, qp.object.number);
		for (int i = 0; i < 3; i++) {
			eventually(devx_cq_poll(&cq, cqe));
			assert_int_equal(prm_get(cqe, PRM_CQE_QUEUE), qp.object.number);
			assert_int_equal(prm_get(cqe, PRM_CQE_SYNDROME),
					 i == 0 ? PRM_SYNDROME_REMOTE_ACCESS
						: PRM_SYNDROME_FLUSHED);
		}
	}
	assert_ok(devx_qp_destroy(devx, &qp, &error));
	assert_ok(devx_cq_destroy(devx, &cq, &error));
}

static void
a_dct_reports_key_violations_while_armed(void **state UTIL_UNUSED)
{
	struct devx_dct_status status;
	uint8_t eqe[PRM_EQE_BYTES];
	struct devx_dct dct;
	struct devx_cq cq;

	assert_ok(devx_cq_create(devx, &cq, 4, &error));
	assert_ok(devx_dct_create(devx, &dct, &cq, 0xfeed, 0, &error));
	listen_for(PRM_EVENT_DCT_KEY_VIOLATION, &dct.object);
	for (int round = 0; round < 2; round++) {
		assert_ok(devx_dct_arm(devx, &dct.object, &error));
		act_on("key_violation 1 dctn=", &dct.object);
		act_on("key_violation 2 dctn=", &dct.object);
		expect_event(PRM_EVENT_DCT_KEY_VIOLATION, PRM_EQE_QUEUE, dct.object.number);
	}
	assert_ok(devx_dct_query(devx, &dct.object, &status, &error));
	assert_int_equal(status.state, PRM_DCT_ACTIVE);
	assert_int_equal(status.key_violations, 6);
	assert_false(take_event(eqe));
	assert_ok(devx_dct_destroy(devx, &dct, &error));
	assert_ok(devx_cq_destroy(devx, &cq, &error));
}

static void
device_events_arrive_in_order(void **state UTIL_UNUSED)
{
	/* Under VFIO, enough to go round the EQ twice. */
	int burst = is_vfio() ? 3000 : 20;
	uint8_t eqe[PRM_EQE_BYTES];
	char line[64];

	listen_for(PRM_EVENT_PORT_CHANGE, NULL);
	for (int round = 0; round < 3; round++) {
		snprintf(line, sizeof(line),
			 "event 9 %d data=\"00 00 00 00 00 00 00 00 10\" count=%d", 6 + round,
			 burst);
		stand_do(line);
		for (int i = 0; i < burst; i++)
			expect_event(PRM_EVENT_PORT_CHANGE, PRM_EQE_SUBTYPE, 6 + round);
		assert_false(take_event(eqe));
		/* Its answer comes after the device has seen our doorbell. */
		assert_ok(send_short(PRM_OP_NOP, &error));
	}
	assert_int_equal(stand_tally("eq_overruns"), 0);
	assert_ok(devx_serve(devx, &error));
	if (!is_vfio())
		assert_result(
			devx_channel_subscribe(&channel, NULL, PRM_EVENT_QUEUE_FATAL, 0, &error),
			-EOPNOTSUPP, "event 0x5 of the device is not offered");
}

static uint64_t
value_of(const struct devx_counters *counters, enum prm_counter_kind kind, const char *name)
{
	const struct prm_counter_table *table = &prm_counter_tables[kind];

	assert_int_equal(counters->present, (UINT64_C(1) << table->count) - 1);
	for (unsigned int i = 0; i < table->count; i++)
		if (strcmp(table->counters[i].name, name) == 0)
			return counters->values[i];
	return UINT64_MAX;
}

static void
counters_have_the_models_values(void **state UTIL_UNUSED)
{
	struct devx_counters counters;
	struct devx_object set;

	assert_ok(devx_q_counters_alloc(devx, &set, &error));
	act_on("counter set out_of_buffer 0xfffffffe set=", &set);
	stand_do("counter set nic_receive_steering_discard 0x100000007");
	stand_do("counter set np_cnp_sent 0x200000009");
	assert_ok(devx_q_counters_query(devx, &set, &counters, &error));
	assert_int_equal(value_of(&counters, PRM_COUNTERS_Q, "out_of_buffer"), 0xfffffffe);
	assert_ok(devx_vnic_query(devx, &counters, &error));
	assert_int_equal(value_of(&counters, PRM_COUNTERS_VNIC, "nic_receive_steering_discard"),
			 0x100000007);
	assert_ok(devx_congestion_query(devx, &counters, &error));
	assert_int_equal(value_of(&counters, PRM_COUNTERS_CONGESTION, "np_cnp_sent"), 0x200000009);
	assert_int_equal(stand_tally("counter_clears"), 0);
	assert_ok(devx_object_destroy(devx, &set, &error));
}

static void
health_is_read_and_survived(void **state UTIL_UNUSED)
{
	struct devx_health health;

	stand_do("health syndrome 8 ext=0x1234 rfr");
	assert_ok(devx_health(devx, &health));
	assert_int_equal(prm_get(health.buffer, PRM_HEALTH_SYNDROME), 8);
	assert_int_equal(prm_get(health.buffer, PRM_HEALTH_EXT_SYNDROME), 0x1234);
	assert_true(prm_get(health.buffer, PRM_HEALTH_RFR));
	assert_false(health.all_ones);
	stand_do("health disabled");
	assert_ok(devx_health(devx, &health));
	assert_int_equal(health.interface, PRM_INTERFACE_DISABLED);
	stand_do("health all_ones");
	assert_ok(devx_health(devx, &health));
	assert_true(health.all_ones);
	assert_int_equal(devx_clock(devx, &(uint64_t){0}), -ENODEV);
	stand_do("health recover");
}

static void *
send_nop(void *result)
{
	struct util_error why;

	*(int *)result = send_short(PRM_OP_NOP, &why);
	return NULL;
}

static void
on_signal(int number UTIL_UNUSED)
{
}

static void
a_hung_command_shows_and_outlasts_a_signal(void **state UTIL_UNUSED)
{
	uint64_t start = util_clock_ns(CLOCK_MONOTONIC), ticks;
	struct devx_wait wait;
	pthread_t thread;
	int result = -1;

	assert_false(devx_waiting(devx, &wait));
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	stand_do("hang NOP");
	assert_int_equal(pthread_create(&thread, NULL, send_nop, &result), 0);
	eventually(stand_tally("commands_hung") == 1);
	pthread_kill(thread, SIGUSR1);
	assert_ok(devx_clock(devx, &ticks));
	assert_false(devx_gone(devx));
	assert_int_equal(stand_tally("commands_hung"), 1);
	assert_true(devx_waiting(devx, &wait));
	assert_string_equal(wait.command, "NOP");
	assert_in_range(wait.since_ns, start, util_clock_ns(CLOCK_MONOTONIC));
	stand_do("resume");
	pthread_join(thread, NULL);
	assert_int_equal(result, 0);
	assert_false(devx_waiting(devx, &wait));
}

static int
open_device(void **state UTIL_UNUSED)
{
	assert_ok(stand_open(&devx));
	return 0;
}

static int
close_device(void **state UTIL_UNUSED)
{
	devx_close(devx);
	return 0;
}

static int
note_objects(void **state UTIL_UNUSED)
{
	objects_before = count_objects();
	return 0;
}

static int
check_objects(void **state UTIL_UNUSED)
{
	stand_do("resume");
	devx_channel_close(&channel);
	assert_ok(devx_eq_destroy(devx, &eq, &error));
	assert_int_equal(count_objects(), objects_before);
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, note_objects, check_objects)

int
run_contract(const char *title)
{
	const struct CMUnitTest tests[] = {
		TEST(identity_and_clock),
		TEST(refusals_say_who_refused),
		TEST(the_tracer_writes_to_our_memory),
		TEST(the_filter_is_set_and_read),
		TEST(memory_is_zeroed_and_stays_out_of_children),
		TEST(a_qp_fails_with_a_cqe_and_an_event),
		TEST(a_dct_reports_key_violations_while_armed),
		TEST(device_events_arrive_in_order),
		TEST(counters_have_the_models_values),
		TEST(health_is_read_and_survived),
		TEST(a_hung_command_shows_and_outlasts_a_signal),
	};

	return cmocka_run_group_tests_name(title, tests, open_device, close_device);
}
