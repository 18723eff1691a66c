/* SPDX-License-Identifier: BSD-3-Clause */

/* Requests to devlink health. Only fw's dump is ever touched, and nothing is recovered. */

#include <errno.h>
#include <linux/devlink.h>
#include <string.h>

#include "host_netlink.h"

#define FW_REPORTER "fw"

static const char *
devlink_name(const struct host_device *device)
{
	return device->subfunction[0] != '\0' ? device->subfunction : device->pci;
}

/*
 * Each request names one reporter. Older kernels answer a request for all of them by locking every
 * device in turn, so one hung card would hold up the others.
 */
static int
ask_reporter(const struct host_device *device, const char *reporter, uint8_t command,
	     mnl_cb_t parse, void *arg)
{
	union netlink_request request = {0};
	struct util_error ignored;
	struct nlmsghdr *message;
	uint16_t family = 0;
	int ret = device->pci[0] == '\0' || device->vfio
			  ? -EOPNOTSUPP
			  : netlink_family(DEVLINK_GENL_NAME, &family, &ignored);

	if (ret < 0)
		return ret;
	message = netlink_start_generic(&request, family, command);
	mnl_attr_put_strz(message, DEVLINK_ATTR_BUS_NAME,
			  device->subfunction[0] != '\0' ? "auxiliary" : "pci");
	mnl_attr_put_strz(message, DEVLINK_ATTR_DEV_NAME, devlink_name(device));
	mnl_attr_put_strz(message, DEVLINK_ATTR_HEALTH_REPORTER_NAME, reporter);
	if (command == DEVLINK_CMD_HEALTH_REPORTER_DUMP_GET)
		message->nlmsg_flags = NLM_F_DUMP;
	return netlink_ask(NETLINK_GENERIC, message, parse, arg);
}

static int
ask(const struct host_device *device, uint8_t command, mnl_cb_t parse, void *arg)
{
	return ask_reporter(device, FW_REPORTER, command, parse, arg);
}

/* Puts the result of a request into words. */
static int
conclude(const struct host_device *device, const char *what, int ret, struct util_error *error)
{
	const char *name = device->pci[0] != '\0' ? devlink_name(device) : device->rdma;

	switch (-ret) {
	case 0:
		return 0;
	case EPERM:
		return util_fail(error, EACCES, "devlink's %s needs CAP_NET_ADMIN", what);
	case EINVAL: /* no reporter of that name */
	case EOPNOTSUPP:
		return util_fail(error, EOPNOTSUPP, "devlink offers no %s for %s", what, name);
	case ENODEV:
		return util_fail(error, ENODEV,
				 "devlink does not know %s in this network namespace", name);
	default:
		return util_fail(error, -ret, "devlink's %s failed for %s: %s", what, name,
				 strerror(-ret));
	}
}

int
host_reporters_read(const struct host_device *device, struct host_reporters *reporters,
		    struct util_error *error)
{
	static const char *const names[HOST_MAX_REPORTERS] = {FW_REPORTER, "fw_fatal"};
	int ret = 0;

	*reporters = (struct host_reporters){0};
	for (size_t i = 0; i < UTIL_DIM(names) && ret == 0; i++) {
		ret = ask_reporter(device, names[i], DEVLINK_CMD_HEALTH_REPORTER_GET,
				   devlink_parse_reporter, &reporters->list[reporters->count]);
		reporters->count += ret == 0;
		/* The device has no reporter of that name. */
		if (ret == -EINVAL)
			ret = 0;
	}
	if (ret == 0 && reporters->count == 0)
		ret = -EOPNOTSUPP;
	return conclude(device, "health report", ret, error);
}

const struct host_reporter *
host_reporter_find(const struct host_reporters *reporters, const char *name)
{
	for (unsigned int i = 0; i < reporters->count; i++)
		if (strcmp(reporters->list[i].name, name) == 0)
			return &reporters->list[i];
	return NULL;
}

void
host_health_from_reporters(const struct host_reporters *reporters, struct fault_health *health)
{
	const struct host_reporter *fw = host_reporter_find(reporters, FW_REPORTER);
	const struct host_reporter *fatal = host_reporter_find(reporters, "fw_fatal");

	if (fw != NULL) {
		health->present |= FAULT_HEALTH_HAS_FW_REPORTER;
		health->fw_in_error = fw->in_error;
		health->fw_errors = fw->errors;
	}
	if (fatal != NULL) {
		health->present |= FAULT_HEALTH_HAS_FATAL_REPORTER;
		health->fatal_in_error = fatal->in_error;
		health->fatal_errors = fatal->errors;
	}
}

int
host_health_diagnose(const struct host_device *device, struct fault_health *health,
		     struct util_error *error)
{
	struct fmsg_parser parser = {.health = health};
	int ret = ask(device, DEVLINK_CMD_HEALTH_REPORTER_DIAGNOSE, devlink_parse_fmsg, &parser);

	return conclude(device, "firmware diagnosis", ret, error);
}

/* One request both reads a cached dump and makes a new one. Returns 1 if it would only read. */
static int
is_dump_cached(const struct host_device *device, struct util_error *error)
{
	struct host_reporters reporters;
	const struct host_reporter *fw;
	int ret = host_reporters_read(device, &reporters, error);

	if (ret < 0)
		return ret;
	fw = host_reporter_find(&reporters, FW_REPORTER);
	return fw != NULL && fw->has_dump;
}

int
host_dump_read(const struct host_device *device, struct fault_health *health,
	       struct host_sink *sink, struct util_error *error)
{
	struct fault_health seen = *health;
	struct fmsg_parser parser = {.health = &seen, .sink = sink, .message.pci = device->pci};
	int ret = is_dump_cached(device, error);

	if (ret < 0)
		return ret;
	if (ret == 0)
		return util_fail(error, ENOENT, "the kernel has cached no firmware dump");
	ret = ask(device, DEVLINK_CMD_HEALTH_REPORTER_DUMP_GET, devlink_parse_fmsg, &parser);
	/* Half a health buffer would pass for a whole one. */
	if (ret == 0)
		*health = seen;
	return conclude(device, "firmware dump", ret, error);
}

int
host_dump_trigger(const struct host_device *device, struct util_error *error)
{
	int ret = is_dump_cached(device, error);

	if (ret < 0)
		return ret;
	if (ret > 0)
		return util_fail(error, EEXIST, "the kernel still holds an earlier firmware dump");
	ret = ask(device, DEVLINK_CMD_HEALTH_REPORTER_DUMP_GET, NULL, NULL);
	if (ret == -ENOMSG)
		return util_fail(error, ENOMSG,
				 "the firmware was asked to dump, but has printed nothing yet");
	/* The driver refuses with the same errno as netlink; a diagnosis needs only privilege. */
	if (ret == -EPERM && ask(device, DEVLINK_CMD_HEALTH_REPORTER_DIAGNOSE, NULL, NULL) == 0)
		return util_fail(error, EPERM,
				 "the kernel cannot dump %s, as it does not own the tracer there",
				 device->pci);
	return conclude(device, "firmware dump", ret, error);
}

int
host_dump_clear(const struct host_device *device, struct util_error *error)
{
	int ret = ask(device, DEVLINK_CMD_HEALTH_REPORTER_DUMP_CLEAR, NULL, NULL);

	return conclude(device, "firmware dump", ret, error);
}
