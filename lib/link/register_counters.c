/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps that read the counters of the port, the vport and PCIe through a DevX context. */

#include <errno.h>
#include <stdio.h>

#include "host_sysfs.h"
#include "link_private.h"

/* How far firmware's clock and ours may seem to disagree between two readings. */
#define CLOCK_SLACK_MS 100
#define CLOCK_DRIFT_DIVISOR 100

/* PCAM and MCAM say which of the newer counters exist. If one is refused, none of them does. */
static int
read_gates(struct link_reader *reader, struct util_error *error)
{
	int ret = 0;

	if (reader->has_gates)
		return 0;
	if (devx_cap(reader->devx, PRM_CAP_PCAM))
		ret = devx_register_read(reader->devx, PRM_REG_PCAM, reader->pcam,
					 sizeof(reader->pcam), error);
	if ((ret == 0 || ret == -EREMOTEIO) && devx_cap(reader->devx, PRM_CAP_MCAM))
		ret = devx_register_read(reader->devx, PRM_REG_MCAM, reader->mcam,
					 sizeof(reader->mcam), error);
	reader->has_gates = ret == 0 || ret == -EREMOTEIO;
	return reader->has_gates ? 0 : ret;
}

static bool
exists(const struct prm_counter *counter, const uint8_t *gates)
{
	return counter->gate == PRM_NO_FIELD || prm_get(gates, counter->gate) != 0;
}

static bool
has_group(const struct prm_counter_table *table, uint8_t group, const uint8_t *gates)
{
	for (unsigned int i = 0; i < table->count; i++)
		if (table->counters[i].group == group && exists(&table->counters[i], gates))
			return true;
	return false;
}

static void
put_group(struct link_reader *reader, const struct prm_counter_table *table, uint8_t group,
	  const uint8_t *gates, const uint8_t *data)
{
	for (unsigned int i = 0; i < table->count; i++) {
		const struct prm_counter *counter = &table->counters[i];

		if (counter->group == group && exists(counter, gates))
			link_put_counter(reader, counter->name, prm_counter_get(data, counter),
					 counter->bits);
	}
}

static int
read_ppcnt(struct link_reader *reader, uint8_t group, unsigned int priority,
	   uint8_t ppcnt[PRM_PPCNT_BYTES], struct util_error *error)
{
	memset(ppcnt, 0, PRM_PPCNT_BYTES);
	prm_set(ppcnt, PRM_PPCNT_GROUP, group);
	prm_set(ppcnt, PRM_PPCNT_PRIORITY, priority);
	return register_read_port(reader, PRM_REG_PPCNT, ppcnt, PRM_PPCNT_BYTES, error);
}

static int
read_group(struct link_reader *reader, uint8_t group, uint8_t ppcnt[PRM_PPCNT_BYTES],
	   struct util_error *error)
{
	bool physical = group == PRM_PPCNT_PHY || group == PRM_PPCNT_PHY_STATISTICS;
	int ret;

	if (link_is_infiniband(reader) && !physical)
		return LINK_UNUSED;
	ret = read_gates(reader, error);
	if (ret < 0)
		return ret;
	if (!has_group(&prm_port_counters, group, reader->pcam))
		return LINK_UNUSED;
	ret = read_ppcnt(reader, group, 0, ppcnt, error);
	if (ret == 0)
		put_group(reader, &prm_port_counters, group, reader->pcam, ppcnt);
	return ret;
}

/* Whether this group can be read decides the way for all of them. */
int
register_basic_counters(struct link_reader *reader, const struct link_step *step,
			struct util_error *error)
{
	uint8_t ppcnt[PRM_PPCNT_BYTES];
	int ret = read_group(reader, step->group, ppcnt, error);

	reader->counters_by_register = ret == 0;
	return ret;
}

int
register_counters(struct link_reader *reader, const struct link_step *step,
		  struct util_error *error)
{
	uint8_t ppcnt[PRM_PPCNT_BYTES];

	if (ethtool_has_counters(reader))
		return LINK_UNUSED;
	return read_group(reader, step->group, ppcnt, error);
}

/* PCIe stalls are a usual cause of discards, so they are read as soon as there are new ones. */
int
register_discards(struct link_reader *reader, const struct link_step *step,
		  struct util_error *error)
{
	int ret = register_counters(reader, step, error);

	if (ret == 0 && link_value(reader, "rx_discards_phy") != reader->discards) {
		reader->discards = link_value(reader, "rx_discards_phy");
		link_hurry_step(reader, register_pcie_counters);
	}
	return ret;
}

/*
 * A device that returns may have been reset, or only unbound. Its counters may be higher than
 * before in either case, but after a reset they have run for less time than they should have.
 */
static void
check_uptime(struct link_reader *reader, uint64_t counted_ms)
{
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);
	uint64_t away_ms = (now - reader->uptime.read_ns) / NS_PER_MS;
	uint64_t slack_ms = CLOCK_SLACK_MS + away_ms / CLOCK_DRIFT_DIVISOR;

	if (reader->first_poll && reader->uptime.read_ns != 0 && reader->uptime.counted_ms != 0)
		reader->restarted = counted_ms < reader->uptime.counted_ms ||
				    (counted_ms <= away_ms + slack_ms &&
				     counted_ms + slack_ms < reader->uptime.counted_ms + away_ms);
	reader->uptime.counted_ms = counted_ms;
	reader->uptime.read_ns = now;
}

int
register_physical_counters(struct link_reader *reader, const struct link_step *step,
			   struct util_error *error)
{
	uint8_t ppcnt[PRM_PPCNT_BYTES];
	int ret;

	if (!reader->first_poll && ethtool_has_counters(reader))
		return LINK_UNUSED;
	ret = read_group(reader, step->group, ppcnt, error);
	if (ret != 0)
		return ret;
	check_uptime(reader, prm_get64(ppcnt, PRM_PPCNT_MS_SINCE_CLEAR_64));
	/* A link that dropped and came back between two looks may now have another speed. */
	if (reader->link.known)
		link_set_state(reader, reader->link.up, link_value(reader, "link_down_events_phy"));
	return 0;
}

int
register_pause_settings(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
			struct util_error *error)
{
	uint8_t pfcc[PRM_PFCC_BYTES] = {0};
	int ret;

	if (ethtool_has_counters(reader) || link_is_infiniband(reader))
		return LINK_UNUSED;
	ret = register_read_port(reader, PRM_REG_PFCC, pfcc, sizeof(pfcc), error);
	if (ret < 0)
		return ret;
	reader->global_pause =
		prm_get(pfcc, PRM_PFCC_GLOBAL_RX) || prm_get(pfcc, PRM_PFCC_GLOBAL_TX);
	reader->paused_priorities =
		prm_get(pfcc, PRM_PFCC_PRIORITIES_RX) | prm_get(pfcc, PRM_PFCC_PRIORITIES_TX);
	return 0;
}

/* @label takes the place of "prioN" in each name. */
static void
put_priority(struct link_reader *reader, const char *label, const uint8_t *ppcnt)
{
	for (unsigned int i = 0; i < prm_priority_counters.count; i++) {
		const struct prm_counter *counter = &prm_priority_counters.counters[i];
		char name[LINK_NAME_SIZE];

		snprintf(name, sizeof(name), "%.3s%s%s", counter->name, label,
			 counter->name + strlen("rx_prioN"));
		if (counter->group == PRM_PPCNT_PER_PRIORITY)
			link_put(reader, name, prm_counter_get(ppcnt, counter));
	}
}

/* Priority 0 also counts global pause and pause storms, so it is always read. */
int
register_pause(struct link_reader *reader, const struct link_step *step, struct util_error *error)
{
	uint8_t ppcnt[PRM_PPCNT_BYTES];

	if (ethtool_has_counters(reader) || link_is_infiniband(reader))
		return LINK_UNUSED;
	for (unsigned int priority = 0; priority < PRM_PRIORITIES; priority++) {
		bool paused = (reader->paused_priorities >> priority & 1) != 0;
		char label[] = {'p', 'r', 'i', 'o', (char)('0' + priority), '\0'};
		int ret = paused || priority == 0
				  ? read_ppcnt(reader, step->group, priority, ppcnt, error)
				  : 0;

		if (ret < 0)
			return ret;
		if (paused)
			put_priority(reader, label, ppcnt);
		if (priority == 0 && reader->global_pause)
			put_priority(reader, "global", ppcnt);
		if (priority == 0)
			put_group(reader, &prm_port_counters, step->group, reader->pcam, ppcnt);
	}
	return 0;
}

static int
query_vport(struct devx *devx, uint64_t *received, uint64_t *sent, struct util_error *error)
{
	uint8_t in[2 * PRM_CMD_BYTES] = {0}, out[PRM_VPORT_COUNTER_OUT_BYTES];
	int ret;

	if (!devx_cap(devx, PRM_CAP_VPORT_COUNTERS))
		return util_fail(error, EOPNOTSUPP, "the device has no vport counters");
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_QUERY_VPORT_COUNTER);
	ret = devx_command(devx, in, sizeof(in), out, sizeof(out), error);
	*received = *sent = 0;
	for (unsigned int i = 0; i < prm_vport_counters.count && ret == 0; i++) {
		const struct prm_counter *counter = &prm_vport_counters.counters[i];

		if (strstr(counter->name, "_packets") != NULL)
			*(counter->name[0] == 'r' ? received : sent) +=
				prm_counter_get(out, counter);
	}
	return ret;
}

int
register_vport(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	       struct util_error *error)
{
	uint64_t received = 0, sent = 0;
	int ret;

	if (link_is_infiniband(reader) ||
	    (ethtool_has_counters(reader) && !reader->device.virtual_function))
		return LINK_UNUSED;
	ret = query_vport(reader->devx, &received, &sent, error);
	link_put(reader, "vport_rx_packets", received);
	link_put(reader, "vport_tx_packets", sent);
	return ret;
}

int
link_packets_sent(struct devx *devx, const struct host_device *device, uint64_t *packets,
		  struct util_error *error)
{
	uint64_t received, by_kernel = 0;
	int ret;

	if (device->netdev[0] != '\0') {
		ret = sysfs_number(&by_kernel, SYSFS_NET "/%s/statistics/tx_packets",
				   device->netdev);
		if (ret < 0)
			return util_fail(error, -ret, "cannot read the statistics of %s: %s",
					 device->netdev, strerror(-ret));
	}
	ret = query_vport(devx, &received, packets, error);
	if (ret == 0)
		*packets -= by_kernel;
	return ret;
}

int
register_pcie_counters(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
		       struct util_error *error)
{
	uint8_t mpcnt[PRM_MPCNT_BYTES] = {0};
	int ret;

	if (ethtool_has_counters(reader))
		return LINK_UNUSED;
	ret = read_gates(reader, error);
	if (ret < 0)
		return ret;
	if (!prm_get(reader->mcam, PRM_MCAM_PCIE_COUNTERS))
		return util_fail(error, EOPNOTSUPP, "MCAM does not list them");
	ret = devx_register_read(reader->devx, PRM_REG_MPCNT, mpcnt, sizeof(mpcnt), error);
	if (ret == 0)
		put_group(reader, &prm_pcie_counters, PRM_MPCNT_PERFORMANCE, reader->mcam, mpcnt);
	return ret;
}
