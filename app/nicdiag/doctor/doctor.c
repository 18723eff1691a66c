/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag doctor: its options, and the order of its checks. */

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "host_sysfs.h"
#include "status/status.h"

static const char help[] =
	"Usage: dpdk-nicdiag doctor [--dev DEVICE] [--app FILE] [--plugin FILE] [--json]\n"
	"       dpdk-nicdiag doctor --self-test [--dev DEVICE] [--write [--take-tracer]] [--json]\n"
	"\n"
	"Checks this host without changing it, and ends with the EAL arguments to use. Run it as\n"
	"the user who will run the application.\n"
	"\n"
	"  --dev DEVICE     only this RDMA device, PCI address or netdev, or 'model'\n"
	"  --app FILE       tell whether this program needs the shared or the static library\n"
	"  --plugin FILE    check this librte_net_nicdiag.so, not the one beside this tool\n"
	"  --json           print one JSON object\n"
	"  --self-test      instead, ask the device what no public source tells, and print a\n"
	"                   table for a bug report. It only reads, unless you add --write.\n"
	"  --write          also try what changes the device, such as the trace level, and undo\n"
	"                   it, even after Ctrl-C. Needed under vfio-pci, where opening resets.\n"
	"  --take-tracer    also run the tracer and ask for a firmware dump. This may TAKE THE\n"
	"                   TRACER FROM THE KERNEL or another holder. It is given back, but\n"
	"                   their traces may stay dead until mlx5_core is reloaded.\n"
	"  --scenario FILE  with --dev model, the switches to set on the model\n"
	"\n"
	"Exit status: 0; 1 if there is no device or a check failed; 2 for bad use.\n"
	"\n"
	"Examples:\n"
	"  dpdk-nicdiag doctor\n"
	"  dpdk-nicdiag doctor --dev ens1f0 --json\n"
	"  sudo dpdk-nicdiag doctor --self-test --dev mlx5_0\n"
	"  dpdk-nicdiag doctor --self-test --dev model --write --take-tracer\n";

const char *
doctor_device_name(const struct host_device *device)
{
	return device->rdma[0] != '\0' ? device->rdma : device->pci;
}

/* A function that is named by its address is checked even if it is of no use as it is. */
static int
choose_device(const char *name, const struct host_device *devices, int count,
	      struct host_device *chosen, struct util_error *error)
{
	int ret = host_device_find(name, chosen, error);
	char pci[HOST_PCI_SIZE];

	if (ret == 0 || !host_pci_parse(name, pci))
		return ret;
	for (int i = 0; i < count; i++) {
		if (strcmp(devices[i].pci, pci) == 0) {
			*chosen = devices[i];
			return 0;
		}
	}
	return ret;
}

/* A sample takes a second or two, so none is taken where no port has a state to show. */
static json_t *
collect_status(const struct host_device *devices, int count)
{
	struct selection selection = {.device = count == 1 ? doctor_device_name(devices) : NULL};
	char path[PATH_MAX];

	for (int i = 0; i < count; i++) {
		sysfs_path(path, SYSFS_RDMA "/%s/ports/%u/state", devices[i].rdma, devices[i].port);
		if (devices[i].vfio || access(path, F_OK) == 0)
			return status_collect(&selection, NULL);
	}
	return NULL;
}

static int
examine(const struct doctor_options *options, const struct host_device *all, int all_count,
	const struct host_device *devices, int count)
{
	struct checks checks = {.list = options->json ? json_array() : NULL};
	char load[PATH_MAX] = "";
	json_t *advice, *status;

	checks_begin(&checks, "host");
	if (options->application == NULL || !check_application(&checks, options->application))
		check_plugin(&checks, options->plugin, load);
	if (count > 0)
		check_host(&checks, devices, count);
	else if (options->device == NULL)
		checks_add(&checks, CHECK_FAILED, "devices",
			   "in a container, pass /dev/infiniband in; "
			   "otherwise try the model, below",
			   "this host has no RDMA device, and no ConnectX on its PCI bus");
	status = collect_status(devices, count);
	for (int i = 0; i < count; i++)
		check_device(&checks, &devices[i], all, all_count,
			     json_object_get(status, "devices"));
	json_decref(status);
	advice = advice_make(devices, count, load);
	if (options->json) {
		cli_json_print(json_pack("{sb so so}", "ok", checks.failures == 0, "checks",
					 checks.list, "advice", advice));
	} else {
		advice_print(advice);
		json_decref(advice);
	}
	return checks.failures == 0 ? CLI_OK : CLI_NOTHING;
}

static int
run_checks(const struct doctor_options *options)
{
	struct host_device *devices, chosen;
	struct util_error error;
	int count = host_device_list(&devices, &error);
	int status;

	if (count < 0)
		return cli_fail(CLI_NOTHING, "%s", error.text);
	if (options->device == NULL)
		status = examine(options, devices, count, devices, count);
	else if (strcmp(options->device, DOCTOR_MODEL) == 0)
		status = examine(options, devices, count, devices, 0);
	else if (choose_device(options->device, devices, count, &chosen, &error) == 0)
		status = examine(options, devices, count, &chosen, 1);
	else
		status = cli_fail(CLI_NOTHING, "%s", error.text);
	free(devices);
	return status;
}

static const char *
find_conflict(const struct doctor_options *options)
{
	if (!options->self_test && (options->write || options->scenario != NULL))
		return "--write and --scenario need --self-test";
	if (options->take_tracer && !options->write)
		return "--take-tracer needs --self-test and --write";
	if (options->self_test && (options->plugin != NULL || options->application != NULL))
		return "--self-test does not use the plugin, so it takes no --plugin or --app";
	if (options->scenario != NULL &&
	    (options->device == NULL || strcmp(options->device, DOCTOR_MODEL) != 0))
		return "--scenario needs --dev model";
	return NULL;
}

int
doctor_main(int argc, char **argv)
{
	static const struct option known[] = {
		{"dev", required_argument, NULL, 'd'}, {"plugin", required_argument, NULL, 'p'},
		{"app", required_argument, NULL, 'a'}, {"scenario", required_argument, NULL, 'c'},
		{"json", no_argument, NULL, 'j'},      {"self-test", no_argument, NULL, 's'},
		{"write", no_argument, NULL, 'w'},     {"take-tracer", no_argument, NULL, 't'},
		{"help", no_argument, NULL, 'h'},      {0},
	};
	struct doctor_options options = {0};
	const char *conflict;
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		switch (option) {
		case 'd':
			options.device = optarg;
			break;
		case 'p':
			options.plugin = optarg;
			break;
		case 'a':
			options.application = optarg;
			break;
		case 'c':
			options.scenario = optarg;
			break;
		case 'j':
			options.json = true;
			break;
		case 's':
			options.self_test = true;
			break;
		case 'w':
			options.write = true;
			break;
		case 't':
			options.take_tracer = true;
			break;
		case 'h':
			fputs(help, stdout);
			return CLI_OK;
		default:
			return cli_fail(CLI_BAD_USE, "see dpdk-nicdiag doctor --help");
		}
	}
	if (optind < argc)
		return cli_fail(CLI_BAD_USE, "unexpected '%s'; a device is named with --dev",
				argv[optind]);
	conflict = find_conflict(&options);
	if (conflict != NULL)
		return cli_fail(CLI_BAD_USE, "%s", conflict);
	return options.self_test ? self_test(&options) : run_checks(&options);
}
