/* SPDX-License-Identifier: BSD-3-Clause */

/* The devices of this process. Telemetry and the API may ask for one while it is being removed. */

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "nicdiag.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct nicdiag *devices[NICDIAG_MAX_DEVICES];

int
nicdiag_registry_add(struct nicdiag *device, struct util_error *error)
{
	unsigned int i = 0;

	pthread_mutex_lock(&lock);
	while (i < RTE_DIM(devices) && devices[i] != NULL)
		i++;
	if (i < RTE_DIM(devices))
		devices[i] = device;
	pthread_mutex_unlock(&lock);
	if (i == RTE_DIM(devices))
		return util_fail(error, ENOSPC, "a process can have at most %d nicdiag devices",
				 NICDIAG_MAX_DEVICES);
	return 0;
}

struct nicdiag *
nicdiag_registry_take(const char *name)
{
	struct nicdiag *device = NULL;

	pthread_mutex_lock(&lock);
	for (unsigned int i = 0; i < RTE_DIM(devices) && device == NULL; i++) {
		if (devices[i] != NULL && strcmp(devices[i]->name, name) == 0) {
			device = devices[i];
			devices[i] = NULL;
		}
	}
	pthread_mutex_unlock(&lock);
	return device;
}

unsigned int
nicdiag_registry_hold_all(struct nicdiag_ref refs[NICDIAG_MAX_DEVICES])
{
	unsigned int count = 0;

	pthread_mutex_lock(&lock);
	for (unsigned int i = 0; i < RTE_DIM(devices); i++) {
		const struct nicdiag *device = devices[i];

		if (device == NULL || device->monitor == NULL)
			continue;
		refs[count] = (struct nicdiag_ref){
			.port_mode = device->port_mode,
			.port_id = device->port_id,
			.monitor = device->monitor,
		};
		rte_strlcpy(refs[count++].name, device->name, NICDIAG_NAME_SIZE);
		monitor_hold(device->monitor);
	}
	pthread_mutex_unlock(&lock);
	return count;
}

int
nicdiag_registry_hold(const char *name, struct nicdiag_ref *ref, struct util_error *error)
{
	struct nicdiag_ref refs[NICDIAG_MAX_DEVICES];
	unsigned int count = nicdiag_registry_hold_all(refs);
	bool unnamed = name == NULL || name[0] == '\0';
	bool found = false;

	for (unsigned int i = 0; i < count; i++) {
		if (unnamed ? count == 1 : strcmp(refs[i].name, name) == 0) {
			*ref = refs[i];
			found = true;
		} else {
			monitor_drop(refs[i].monitor);
		}
	}
	if (found)
		return 0;
	if (unnamed)
		return util_fail(error, count == 0 ? ENODEV : ENOTUNIQ,
				 "name one of the %u devices in /nicdiag/list", count);
	return util_fail(error, ENODEV, "no device '%.40s'; see /nicdiag/list", name);
}
