/* SPDX-License-Identifier: BSD-3-Clause */

/* The rte_service that runs a device's poll step. */

#include <errno.h>
#include <setjmp.h>
#include <unistd.h>

#include <rte_launch.h>
#include <rte_service_component.h>
#include <rte_string_fns.h>

#include "nicdiag.h"

#define STOP_POLL_US 100
#define STOP_WAIT_NS (500 * NS_PER_MS)

struct nicdiag_service {
	uint32_t id;
	struct monitor *monitor; /* NULL until the service is ready to run */
	jmp_buf not_ready;
};

static int32_t
service_run(void *arg)
{
	struct nicdiag_service *service = arg;

	if (unlikely(service->monitor == NULL))
		longjmp(service->not_ready, 1);
	return monitor_poll(service->monitor) ? 0 : -EAGAIN;
}

/*
 * EAL refuses to stop a service lcore that is the only one to run some service. Ours has another
 * place to run, the event thread, and must never keep an application from stopping its lcore.
 * EAL has no call to say so, but it counts a thread as one more lcore for as long as that is inside
 * rte_service_run_iter_on_app_lcore(). So we enter that call, and leave it without returning.
 * Unregistering the service clears the count.
 */
static void
count_event_thread_as_lcore(struct nicdiag_service *service)
{
	const unsigned int lcore = rte_lcore_id();

	/* The call needs some lcore's number, and any thread may plug a device. */
	RTE_PER_LCORE(_lcore_id) = rte_get_main_lcore();
	rte_service_runstate_set(service->id, 1);
	if (setjmp(service->not_ready) == 0)
		rte_service_run_iter_on_app_lcore(service->id, 0);
	/* A pass over the stopped service clears the mark that says it is active on this lcore. */
	rte_service_runstate_set(service->id, 0);
	rte_service_run_iter_on_app_lcore(service->id, 0);
	RTE_PER_LCORE(_lcore_id) = lcore;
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
nicdiag_service_start(struct nicdiag_device *device, struct util_error *error)
{
	struct nicdiag_service *service = calloc(1, sizeof(*service));
	struct rte_service_spec spec = {
		.callback = service_run,
		.callback_userdata = service,
		.capabilities = RTE_SERVICE_CAP_MT_SAFE,
		.socket_id = SOCKET_ID_ANY,
	};
	int ret;

	rte_strlcpy(spec.name, device->name, sizeof(spec.name));
	ret = service == NULL ? -ENOMEM : rte_service_component_register(&spec, &service->id);
	if (ret < 0) {
		free(service);
		return util_fail(error, -ret, "cannot register the service: %s", strerror(-ret));
	}
	rte_service_component_runstate_set(service->id, 1);
	count_event_thread_as_lcore(service);
	monitor_hold(device->monitor);
	service->monitor = device->monitor;
	device->service = service;
	map_after_start_up(service->id);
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
nicdiag_service_stop(struct nicdiag_device *device)
{
	uint32_t id;

	if (device->service == NULL)
		return;
	id = device->service->id;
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
	free(device->service);
	monitor_drop(device->monitor);
}
