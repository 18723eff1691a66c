/* SPDX-License-Identifier: BSD-3-Clause */

/* The EAL arguments with which doctor ends. */

#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "doctor.h"

#define EAL_MAX_LCORE 128 /* the least that distributions build with */
#define CORES_IN_USE 2 /* the main lcore and one worker */
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:=/@"

/* The last CPU that we may run on, or -1 if there is none to spare. */
static int
service_core(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0 || CPU_COUNT(&cpus) <= CORES_IN_USE)
		return -1;
	for (int cpu = EAL_MAX_LCORE - 1; cpu > 0; cpu--)
		if (CPU_ISSET(cpu, &cpus))
			return cpu;
	return -1;
}

static void
add_choice(json_t *advice, const char *load, const char *device, json_t *when, json_t *vdev)
{
	json_t *arguments = json_array();
	int core = service_core();

	if (load[0] != '\0') {
		/* As it is, if JSON can carry it. */
		json_t *path = json_string(load);

		json_array_append_new(arguments, json_string("-d"));
		json_array_append_new(arguments, path != NULL ? path : doctor_text("%s", load));
	}
	if (core >= 0) {
		json_array_append_new(arguments, json_string("-S"));
		json_array_append_new(arguments, doctor_text("%d", core));
	}
	json_array_append_new(arguments, json_string("--vdev"));
	json_array_append(arguments, vdev);
	json_array_append_new(advice, json_pack("{ss so so so}", "device", device, "when", when,
						"vdev", vdev, "arguments", arguments));
}

static void
add_device(json_t *advice, const struct host_device *device, int index, const char *load)
{
	const char *name = doctor_device_name(device);
	bool is_function = device->pci[0] != '\0' && device->subfunction[0] == '\0';
	bool can_attach = !device->vfio && device->vendor == FAULT_VENDOR_MLX5 && device->ethernet;
	char port[sizeof(",rdma_port=4294967295")] = "";

	if (device->port != 1)
		snprintf(port, sizeof(port), ",rdma_port=%u", device->port);
	/* Unlike an RDMA name, an address means the same device after a reboot. */
	add_choice(advice, load, name,
		   doctor_text("To watch %s%s", name,
			       device->vfio ? " (keep EAL off the function, with -b or -a)" : ""),
		   doctor_text("net_nicdiag%d,dev=%s%s", index,
			       is_function ? device->pci : device->rdma, port));
	if (can_attach)
		add_choice(advice, load, name,
			   doctor_text("If the application uses %s through net_mlx5, to add the "
				       "xstats to that port instead",
				       name),
			   doctor_text("net_nicdiag%d,attach=%s", index,
				       is_function ? device->pci : device->subfunction));
}

json_t *
advice_make(const struct host_device *devices, int count, const char *load)
{
	json_t *advice = json_array();
	int index = 0;

	for (const struct host_device *device = devices; device < devices + count; device++)
		if (device->rdma[0] != '\0' ||
		    (device->vfio && device->vendor == FAULT_VENDOR_MLX5))
			add_device(advice, device, index++, load);
	if (index == 0)
		add_choice(advice, load, DOCTOR_MODEL,
			   doctor_text("To try the plugin on its software model, with no NIC"),
			   doctor_text("net_nicdiag0,dev=" DOCTOR_MODEL));
	return advice;
}

/* So that a shell reads it back as one word, and a terminal sees no control byte. */
static void
print_word(const char *word)
{
	if (word[strspn(word, SHELL_SAFE)] == '\0') {
		printf(" %s", word);
		return;
	}
	fputs(" $'", stdout);
	for (; *word != '\0'; word++) {
		if (*word >= ' ' && *word <= '~' && *word != '\'' && *word != '\\')
			putchar(*word);
		else
			printf("\\x%02x", (unsigned char)*word);
	}
	putchar('\'');
}

void
advice_print(const json_t *advice)
{
	const json_t *choice, *word;
	size_t i, j;

	printf("\n%sEAL arguments%s\n", cli_style(CLI_BOLD), cli_style(CLI_PLAIN));
	if (service_core() >= 0)
		puts("  -S gives the plugin a service core; it must be one of those in -l.");
	else
		puts("  No CPU is spare for a service core (-S), so the plugin will use a thread.");
	json_array_foreach(advice, i, choice) {
		printf("  %s:\n   ", json_string_value(json_object_get(choice, "when")));
		json_array_foreach(json_object_get(choice, "arguments"), j, word)
			print_word(json_string_value(word));
		putchar('\n');
	}
}
