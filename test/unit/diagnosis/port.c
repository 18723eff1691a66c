/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>

#include "port.h"
#include "prm.h"

#define OLD_COUNT 48213 /* what every counter has from before */

/* A value, with up to @noise added each second. A rare reading is 0 in all but one of @every. */
static const struct healthy {
	const char *name;
	double value;
	unsigned int noise;
	unsigned int every;
} healthy[] = {
	{"link_admin_up", 1},
	{"link_down_reason", 0},
	{"link_up", 1},
	{"link_speed", 100000},
	{"link_speed_capable", 100000},
	{"link_fec", FEC_RS_528},
	{"port_link_down_events_phy"},
	{"port_rx_packets_phy", 5e6, 3000000},
	{"port_tx_packets_phy", 5e6, 3000000},
	{"port_rx_crc_errors_phy", 1, 0, 600},
	{"port_rx_symbol_err_phy"},
	{"port_rx_oversize_pkts_phy", 1, 0, 300},
	{"port_rx_discards_phy", 1, 40, 200},
	{"port_rx_corrected_bits_phy", 100, 20000},
	{"port_rx_pcs_symbol_err_phy", 1, 0, 600},
	{"port_rx_pause_ctrl_phy", 1, 200, 3},
	{"port_tx_pause_ctrl_phy", 1, 200, 3},
	{"port_rx_prio3_pause_duration", 10, 5000, 3},
	{"port_tx_prio3_pause_duration", 10, 5000, 3},
	{"vnic_nic_receive_steering_discard", 5, 500},
	{"vnic_eth_wqe_too_small"},
	{"cong_rp_cnp_handled", 10, 3000},
	{"rdma_port_out_of_sequence", 1, 5, 60},
	{"rdma_port_rnr_nak_retry_err", 1, 20, 30},
	{"dpdk_started", 1},
	{"dpdk_epoch", 1},
	{"dpdk_ipackets", 5e6, 3000000},
	{"dpdk_opackets", 5e6, 3000000},
	{"dpdk_imissed", 1, 60, 200},
	{"dpdk_rx_nombuf"},
	{"dpdk_tx_pending"},
	{"dpdk_mempool_size", 65536},
	{"dpdk_mempool_free", 30000, 20000},
	{"dpdk_rx_descriptors", 4096},
	{"dpdk_mempool_numa_node", 0},
	{"module_present", 1},
	{"module_temperature_high_warning", 70000},
	{"module_temperature_high_alarm", 75000},
	{"module_temperature", 45000, 8000},
	{"module_rx_power_low_warning", 100000},
	{"module_rx_power_low_alarm", 50000},
	{"module_rx_power_lane0", 750000, 80000},
	{"module_rx_power_lane2", 750000, 80000},
	{"module_tx_power_low_alarm", 100000},
	{"module_tx_power_lane0", 900000, 50000},
	{"pcie_numa_node", 0},
	{"pcie_width_capable", 16},
	{"pcie_speed_capable", 16000},
	{"pcie_width", 16},
	{"pcie_speed", 16000},
	{"pcie_aer_correctable", 1, 2, 900},
	{"pcie_aer_nonfatal"},
	{"pcie_power_insufficient", 0},
	{"outbound_pci_stalled_wr", 0, 8},
};

static struct port the_port;

unsigned int
port_random(struct port *port, unsigned int below)
{
	return below == 0 ? 0 : (unsigned int)rand_r(&port->seed) % below;
}

static struct reading *
reading_named(struct port *port, const char *name)
{
	for (size_t i = 0; i < UTIL_DIM(healthy); i++)
		if (strcmp(port->readings[i].name, name) == 0)
			return &port->readings[i];
	fail_msg("the port has no %s", name);
	abort();
}

void
port_set(struct port *port, const char *name, double value)
{
	reading_named(port, name)->now = value;
}

double
port_get(struct port *port, const char *name)
{
	return reading_named(port, name)->now;
}

/* Events happen in the course of a second, and the readings are taken at its end. */
static struct observation
moment(const struct port *port, unsigned int ms_before)
{
	return (struct observation){.clock = DIAGNOSIS_CLOCK_BOOT,
				    .time_ns = port->second * NS_PER_SEC - ms_before * NS_PER_MS};
}

void
port_error(struct port *port, enum fault_cause cause, enum fault_queue queue)
{
	struct fault_error error = {
		.present = FAULT_HAS_QPN, .qpn = 0x1a2, .cause = cause, .queue_type = queue};
	struct observation when = moment(port, 0);

	diagnosis_observe_error(port->engine, &when, &error);
}

static void
follow_link(struct port *port)
{
	static const char *const traffic[] = {"port_rx_packets_phy", "port_tx_packets_phy",
					      "dpdk_ipackets", "dpdk_opackets"};
	bool up = port_get(port, "link_up") != 0;
	struct observation when = moment(port, 300);
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	if (up != port->was_up) {
		prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_PORT_CHANGE);
		prm_set(eqe, PRM_EQE_SUBTYPE, up ? PRM_PORT_ACTIVE : PRM_PORT_DOWN);
		diagnosis_observe_event(port->engine, &when, eqe);
		diagnosis_advance(port->engine, when.time_ns);
		port_set(port, "port_link_down_events_phy", !up);
	}
	port->was_up = up;
	if (up)
		return;
	port_set(port, "link_speed", 0);
	for (size_t i = 0; i < UTIL_DIM(traffic); i++)
		port_set(port, traffic[i], 0);
	for (size_t i = 0; i < UTIL_DIM(healthy); i++)
		if (healthy[i].every != 0 || strstr(healthy[i].name, "cnp") != NULL)
			port->readings[i].now = 0;
}

static void
apply_faults(struct port *port, bool needs_link)
{
	for (const struct injection *each = port->faults; each < port->faults + PORT_MAX_FAULTS;
	     each++)
		if (each->fault != NULL && each->fault->needs_link == needs_link &&
		    port->second >= each->from && port->second < each->until)
			each->fault->apply(port, port->second - each->from);
}

static void
step(struct port *port)
{
	uint8_t verdict = port->health.verdict;
	struct observation when;

	port->second++;
	when = moment(port, 0);
	port->health = (struct fault_health){.verdict = FAULT_HEALTH_OK};
	for (size_t i = 0; i < UTIL_DIM(healthy); i++)
		port->readings[i].now =
			port_random(port, healthy[i].every) != 0
				? 0
				: healthy[i].value + port_random(port, healthy[i].noise);
	apply_faults(port, false);
	follow_link(port);
	if (port->was_up)
		apply_faults(port, true);
	if (port->health.verdict != verdict)
		diagnosis_observe_health(port->engine, &when, &port->health);
	for (size_t i = 0; i < UTIL_DIM(healthy); i++) {
		struct observation *seen = &port->readings[i].observation;

		seen->time_ns = when.time_ns;
		seen->value = (seen->kind == OBSERVED_TOTAL ? seen->value : 0) +
			      (int64_t)port->readings[i].now;
		diagnosis_observe(port->engine, seen);
	}
	diagnosis_advance(port->engine, when.time_ns);
}

void
port_run(struct port *port, unsigned int seconds)
{
	while (seconds-- > 0)
		step(port);
}

static void
count_change(void *context, enum diagnosis_change change, const struct diagnosis *diagnosis)
{
	struct port *port = context;

	assert_int_equal(diagnosis->active, change != DIAGNOSIS_ENDED);
	port->began += change == DIAGNOSIS_BEGAN;
	port->worsened += change == DIAGNOSIS_WORSENED;
	port->ended += change == DIAGNOSIS_ENDED;
	if (change == DIAGNOSIS_ENDED)
		port->last_ended = *diagnosis;
}

struct port *
port_open(unsigned int seed, const struct diagnosis_thresholds *thresholds)
{
	static const struct diagnosis_subject subject = {"node7", "mlx5_0", "ens1f0",
							 "0000:3b:00.0"};
	struct port *port = &the_port;

	*port = (struct port){diagnosis_engine_new(thresholds), .second = 1000, .seed = seed};
	assert_non_null(port->engine);
	diagnosis_set_subject(port->engine, &subject);
	diagnosis_set_callback(port->engine, count_change, port);
	for (size_t i = 0; i < UTIL_DIM(healthy); i++) {
		struct reading *reading = &port->readings[i];

		reading->name = healthy[i].name;
		reading->observation =
			(struct observation){.clock = DIAGNOSIS_CLOCK_BOOT, .value = OLD_COUNT};
		assert_true(diagnosis_signal_find(reading->name, &reading->observation));
	}
	port_run(port, 10);
	return port;
}

void
port_close(struct port *port)
{
	diagnosis_engine_free(port->engine);
}

void
port_inject(struct port *port, const struct fault *fault, unsigned int after, unsigned int seconds)
{
	struct injection *slot = port->faults;

	while (slot->fault != NULL && slot->until > port->second)
		assert_true(++slot < port->faults + PORT_MAX_FAULTS);
	*slot = (struct injection){fault, port->second + 1 + after,
				   port->second + 1 + after + seconds};
}

const struct fault *
fault_named(const char *name)
{
	for (const struct fault *fault = faults; fault->name != NULL; fault++)
		if (strcmp(fault->name, name) == 0)
			return fault;
	fail_msg("there is no fault %s", name);
	abort();
}

static const char *
causes(const struct diagnosis_engine *engine,
       size_t (*list)(const struct diagnosis_engine *, struct diagnosis *, size_t))
{
	static struct diagnosis found[DIAGNOSIS_MAX_KEPT];
	static char text[2048];
	size_t count = list(engine, found, UTIL_DIM(found));

	text[0] = '\0';
	for (size_t i = 0; i < count; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%s", i > 0 ? " " : "",
			 diagnosis_cause_name(found[i].cause));
	return text;
}

const char *
active_causes(const struct diagnosis_engine *engine)
{
	return causes(engine, diagnosis_active);
}

const char *
past_causes(const struct diagnosis_engine *engine)
{
	return causes(engine, diagnosis_history);
}

struct diagnosis
first_diagnosis(const struct diagnosis_engine *engine)
{
	struct diagnosis first;

	assert_int_equal(diagnosis_history(engine, &first, 1), 1);
	return first;
}

const char *
text_of(const struct diagnosis_engine *engine, enum diagnosis_text which)
{
	static char text[DIAGNOSIS_TEXT_SIZE];
	struct diagnosis first = first_diagnosis(engine);

	diagnosis_text(&first, which, text, sizeof(text));
	return text;
}
