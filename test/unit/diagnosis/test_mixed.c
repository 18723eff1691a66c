/* SPDX-License-Identifier: BSD-3-Clause */

/* No false alarms, and random faults mixed into healthy noise. */

#include "port.h"

#define DAY_S (24 * 3600)
#define TRIALS 1000

static void
a_healthy_day_has_no_diagnosis(void **state UTIL_UNUSED)
{
	struct port *port = port_open(1, NULL);

	port_run(port, DAY_S);
	assert_string_equal(past_causes(port->engine), "");
	assert_int_equal(port->began, 0);
	port_close(port);
}

/* Packets are missed while the rings are set up, and the totals start again from 0. */
static void
restart(struct port *port, unsigned int age)
{
	port_set(port, "dpdk_started", age >= 3);
	port_set(port, "dpdk_epoch", 2 + (age >= 3));
	port_set(port, "dpdk_imissed", age <= 4 ? 2e6 : 0);
	port_set(port, "vnic_nic_receive_steering_discard", age < 3 ? 5e6 : 0);
	port_set(port, "dpdk_tx_pending", age < 3 ? 512 : 0);
	if (age < 3)
		port_set(port, "dpdk_opackets", 0);
}

static void
reset_totals(struct port *port, unsigned int age UTIL_UNUSED)
{
	for (struct reading *each = port->readings; each->name != NULL; each++)
		if (each->observation.kind == OBSERVED_TOTAL)
			each->observation.value = 0;
}

/* The loss of the link is seen before the setting is, and the link takes 15 s to train again. */
static void
set_down(struct port *port, unsigned int age)
{
	port_set(port, "link_admin_up", age == 0 || age >= 5);
	port_set(port, "link_up", 0);
	port_set(port, "link_down_reason", age < 5 ? 1 : 5);
	port_set(port, "module_tx_power_lane0", age >= 1 && age < 8 ? 0 : 900000);
	port_set(port, "port_rx_symbol_err_phy", age >= 5 ? 100 : 0);
}

static void
an_operators_changes_are_no_fault(void **state UTIL_UNUSED)
{
	static const struct {
		struct fault fault;
		unsigned int seconds;
	} changes[] = {
		{{.apply = restart}, 10}, {{.apply = reset_totals}, 1}, {{.apply = set_down}, 20}};
	struct port *port = port_open(2, NULL);

	for (unsigned int i = 0; i < 10 * UTIL_DIM(changes); i++) {
		port_inject(port, &changes[i % 3].fault, 0, changes[i % 3].seconds);
		port_run(port, 40);
		assert_string_equal(past_causes(port->engine), "");
	}
	port_close(port);
}

static bool
is_injected(const struct port *port, unsigned int cause, bool or_consequence)
{
	for (const struct injection *each = port->faults; each < port->faults + PORT_MAX_FAULTS;
	     each++) {
		if (each->fault == NULL || each->from > port->second)
			continue;
		if (each->fault->cause == cause)
			return true;
		for (size_t i = 0; or_consequence && i < UTIL_DIM(each->fault->consequences); i++)
			if (each->fault->consequences[i] == cause)
				return true;
	}
	return false;
}

static void
assert_none_twice(const struct diagnosis *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < i; j++)
			assert_int_not_equal(list[i].cause, list[j].cause);
}

/* The first diagnosis is judged in every second in which there is one. */
static void
mixed_faults_are_found(void **state UTIL_UNUSED)
{
	struct diagnosis list[DIAGNOSIS_MAX_KEPT];
	unsigned int kinds = 0, judged = 0, right = 0, right_at_end = 0;

	while (faults[kinds].name != NULL)
		kinds++;
	for (unsigned int trial = 0; trial < TRIALS; trial++) {
		struct port *port = port_open(trial, NULL);

		for (unsigned int i = 2 + port_random(port, 2); i > 0; i--) {
			const struct fault *fault = &faults[port_random(port, kinds)];
			unsigned int after = port_random(port, 60);

			port_inject(port, fault, after, 10 + port_random(port, 50));
		}
		for (unsigned int second = 0; second < 130; second++) {
			size_t count;

			port_run(port, 1);
			count = diagnosis_active(port->engine, list, UTIL_DIM(list));
			assert_none_twice(list, count);
			judged += count > 0;
			right += count > 0 && is_injected(port, list[0].cause, false);
			for (size_t i = 0; i < count; i++)
				if (list[i].confidence == CONFIDENCE_CERTAIN &&
				    !is_injected(port, list[i].cause, true))
					fail_msg("trial %u is certain of %s", trial,
						 diagnosis_cause_name(list[i].cause));
		}
		right_at_end += is_injected(port, first_diagnosis(port->engine).cause, false);
		port_run(port, 200);
		assert_string_equal(active_causes(port->engine), "");
		assert_int_equal(port->began, port->ended);
		port_close(port);
	}
	print_message(
		"first diagnosis right in %u of %u seconds, and at the end in %u of %u trials\n",
		right, judged, right_at_end, TRIALS);
	assert_true(right >= 0.95 * judged);
	assert_true(right_at_end >= 0.95 * TRIALS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_healthy_day_has_no_diagnosis),
		cmocka_unit_test(an_operators_changes_are_no_fault),
		cmocka_unit_test(mixed_faults_are_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
