/* SPDX-License-Identifier: BSD-3-Clause */

/* The rte_service that runs a device's poll step. */

#include <errno.h>
#include <unistd.h>

#include <rte_launch.h>
#include <rte_service_component.h>
#include <rte_string_fns.h>

#include "nicdiag.h"

#define STOP_POLL_US 100
#define STOP_WAIT_NS (500 * NS_PER_MS)

static int32_t
service_run(void *monitor)
{
	return monitor_poll(monitor) ? 0 : -EAGAIN;
}

static bool
is_running(uint32_t lcore)
{
	return rte_eal_get_lcore_state(lcore) == RUNNING;
}

/* At start-up no service lcore runs yet, and EAL maps every service. After that, nobody does. */
static void
map_after_start_up(uint32_t service_id)
{
	uint32_t lcores[RTE_MAX_LCORE];
	int count = rte_service_lcore_list(lcores, RTE_MAX_LCORE);
	int best = -1;

	for (int i = 0; i < count; i++) {
		if (is_running(lcores[i]) &&
		    (best < 0 || rte_service_lcore_count_services(lcores[i]) <
					 rte_service_lcore_count_services(lcores[best])))
			best = i;
	}
	if (best >= 0 && rte_service_map_lcore_set(service_id, lcores[best], 1) == 0)
		rte_service_runstate_set(service_id, 1);
}

int
nicdiag_service_start(struct nicdiag *device, struct util_error *error)
{
	struct rte_service_spec spec = {
		.callback = service_run,
		.callback_userdata = device->monitor,
		.capabilities = RTE_SERVICE_CAP_MT_SAFE,
		.socket_id = SOCKET_ID_ANY,
	};
	int ret;

	rte_strlcpy(spec.name, device->name, sizeof(spec.name));
	ret = rte_service_component_register(&spec, &device->service_id);
	if (ret < 0)
		return util_fail(error, -ret, "cannot register the service: %s", strerror(-ret));
	monitor_hold(device->monitor);
	device->has_service = true;
	rte_service_component_runstate_set(device->service_id, 1);
	map_after_start_up(device->service_id);
	return 0;
}

static uint64_t
loops(uint32_t lcore)
{
	uint64_t value = 0;

	rte_service_lcore_attr_get(lcore, RTE_SERVICE_LCORE_ATTR_LOOPS, &value);
	return value;
}

/*
 * rte_service_may_be_active() misses an lcore that has read the run state but not yet marked the
 * service active. Two turns of its loop leave no doubt.
 */
static bool
lcores_have_left(uint32_t service_id)
{
	uint64_t deadline = util_clock_ns(CLOCK_MONOTONIC) + STOP_WAIT_NS;
	uint32_t lcores[RTE_MAX_LCORE];
	int count = rte_service_lcore_list(lcores, RTE_MAX_LCORE);

	for (int i = 0; i < count; i++) {
		uint64_t before = loops(lcores[i]);

		while (rte_service_map_lcore_get(service_id, lcores[i]) == 1 &&
		       is_running(lcores[i]) && loops(lcores[i]) - before < 2) {
			if (util_clock_ns(CLOCK_MONOTONIC) > deadline)
				return false;
			usleep(STOP_POLL_US);
		}
	}
	return true;
}

void
nicdiag_service_stop(struct nicdiag *device)
{
	uint32_t id = device->service_id;

	if (!device->has_service)
		return;
	device->has_service = false;
	/* This fails in rte_eal_cleanup(), which has ended all services before it removes us. */
	if (rte_service_component_runstate_set(id, 0) == 0) {
		if (!lcores_have_left(id)) {
			NICDIAG_LOG(WARNING,
				    "%s: the service lcore is busy, so the service stays "
				    "registered, though stopped",
				    device->name);
			return;
		}
		rte_service_runstate_set(id, 0);
		rte_service_component_unregister(id);
	}
	monitor_drop(device->monitor);
}
