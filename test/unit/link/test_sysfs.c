/* SPDX-License-Identifier: BSD-3-Clause */

/* The PCIe path and an InfiniBand port, on sysfs trees laid out as Linux does. */

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector.h"

/* A root port, the two ports of a switch, and the card. */
#define ROOT "devices/pci0000:16/0000:16:02.0"
#define UPSTREAM ROOT "/0000:17:00.0"
#define DOWNSTREAM UPSTREAM "/0000:18:04.0"
#define CARD DOWNSTREAM "/0000:19:00.0"
#define VF DOWNSTREAM "/0000:19:00.2"
#define PORT "class/infiniband/mlx5_0/ports/1"

static char root[PATH_MAX];
static struct host_device device;

static const char *
path_of(const char *directory, const char *name)
{
	static char path[2 * PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/", root);

	snprintf(path + length, PATH_MAX, "%s/%s", directory, name);
	for (char *slash = path + length; (slash = strchr(slash, '/')) != NULL; *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	return path;
}

static void
put(const char *directory, const char *name, const char *text)
{
	FILE *file = fopen(path_of(directory, name), "w");

	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static void
set_link(const char *function, const char *speed, const char *width)
{
	put(function, "current_link_speed", speed);
	put(function, "current_link_width", width);
}

static void
add_function(const char *function)
{
	char target[PATH_MAX];

	snprintf(target, sizeof(target), "../../../%s", function);
	assert_int_equal(symlink(target, path_of("bus/pci/devices", strrchr(function, '/') + 1)),
			 0);
	put(function, "max_link_speed", "16.0 GT/s PCIe");
	put(function, "max_link_width", "16");
	put(function, "numa_node", "-1");
	set_link(function, "16.0 GT/s PCIe", "16");
}

static int
set_up(void **state UTIL_UNUSED)
{
	snprintf(root, sizeof(root), "/tmp/nicdiag-link-XXXXXX");
	assert_non_null(mkdtemp(root));
	setenv("SYSFS_PATH", root, 1);
	add_function(ROOT);
	add_function(UPSTREAM);
	add_function(DOWNSTREAM);
	add_function(CARD);
	device = (struct host_device){.pci = "0000:19:00.0", .vfio = true, .port = 1};
	collector_create();
	return 0;
}

static int
remove_entry(const char *path, const struct stat *status UTIL_UNUSED, int type UTIL_UNUSED,
	     struct FTW *walk UTIL_UNUSED)
{
	return remove(path);
}

static int
tear_down(void **state UTIL_UNUSED)
{
	collector_destroy();
	return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void
start(void)
{
	collector_start(&device, false);
	collector_run(NULL, 1);
}

static void
the_slowest_hop_decides(void **state UTIL_UNUSED)
{
	set_link(ROOT, "2.5 GT/s PCIe", "1"); /* as a hypervisor's says */
	start();
	assert_int_equal(reading("pcie_width"), 16);
	assert_int_equal(reading("pcie_numa_node"), -1);
	assert_string_equal(fact("pcie_limited_at"), "");

	set_link(UPSTREAM, "2.5 GT/s", "16");
	set_link(CARD, "16.0 GT/s PCIe", "8");
	collector_run(NULL, 4);
	assert_int_equal(reading("pcie_width"), 16);
	assert_int_equal(reading("pcie_speed"), 2500);
	assert_int_equal(reading("pcie_speed_capable"), 16000);
	assert_string_equal(fact("pcie_limited_at"), "0000:17:00.0");
	assert_string_equal(fact("pcie_path"),
			    "0000:19:00.0 x8 16.0 GT/s, 0000:17:00.0 x16 2.5 GT/s");
}

static void
a_virtual_function_has_its_parents_link(void **state UTIL_UNUSED)
{
	add_function(VF);
	set_link(VF, "Unknown", "0");
	set_link(CARD, "8.0 GT/s PCIe", "4");
	snprintf(device.pci, sizeof(device.pci), "0000:19:00.2");
	start();
	assert_int_equal(reading("pcie_width"), ABSENT);
	assert_non_null(strstr(unseen("pcie_path"), "sysfs shows none"));

	assert_int_equal(symlink("../0000:19:00.0", path_of(VF, "physfn")), 0);
	start();
	assert_int_equal(reading("pcie_width"), 4);
	assert_string_equal(unseen("pcie_path"), "");
}

static void
errors_are_counted_at_both_ends_of_each_link(void **state UTIL_UNUSED)
{
	start();
	assert_int_equal(reading("pcie_aer_correctable"), ABSENT);
	assert_non_null(strstr(unseen("pcie_errors"), "no AER"));

	put(CARD, "aer_dev_correctable", "RxErr 2\nBadTLP 1\nTOTAL_ERR_COR 3");
	put(DOWNSTREAM, "aer_dev_correctable", "RxErr 0\nTOTAL_ERR_COR 0");
	put(ROOT, "aer_dev_fatal", "DLP 0\nTOTAL_ERR_FATAL 0");
	start();
	assert_int_equal(reading("pcie_aer_correctable"), 3);
	assert_string_equal(fact("pcie_errors_at"), "");

	/* The card's count must not fall when the card goes. */
	put(DOWNSTREAM, "aer_dev_correctable", "RxErr 500\nTOTAL_ERR_COR 500");
	assert_int_equal(unlink(path_of(CARD, "aer_dev_correctable")), 0);
	collector_run(NULL, 4);
	assert_int_equal(reading("pcie_aer_correctable"), 503);
	assert_int_equal(reading("pcie_aer_fatal"), 0);
	assert_string_equal(fact("pcie_errors_at"), "0000:18:04.0");
}

static void
start_infiniband(void)
{
	device = (struct host_device){"mlx5_0", "0000:19:00.0", .vendor = FAULT_VENDOR_MLX5,
				      .port_count = 1, .port = 1};
	put(PORT, "link_layer", "InfiniBand");
	put(PORT, "state", "4: ACTIVE");
	put(PORT, "phys_state", "5: LinkUp");
	put(PORT, "rate", "200 Gb/sec (4X HDR)");
	start();
}

static void
an_infiniband_port_has_a_state_and_counters(void **state UTIL_UNUSED)
{
	put(PORT, "counters/symbol_error", "12");
	put(PORT, "counters/link_downed", "1");
	put(PORT, "counters/port_rcv_packets", "N/A (no PMA)");
	start_infiniband();
	assert_int_equal(reading("link_up"), 1);
	assert_int_equal(reading("link_speed"), 200000);
	assert_int_equal(reading("symbol_error"), 12);
	assert_int_equal(reading("port_rcv_packets"), ABSENT);
	assert_string_not_equal(unseen("port"), "");

	put(PORT, "state", "1: DOWN");
	put(PORT, "phys_state", "2: Polling");
	put(PORT, "counters/link_downed", "2");
	collector_run(NULL, 3);
	assert_int_equal(reading("link_up"), 0);
	assert_int_equal(reading("link_admin_up"), 1);
	assert_int_equal(reading("ib_phys_state"), 2);
	assert_int_equal(reading("link_downed"), 2);

	put(PORT, "state", "2: INIT");
	put(PORT, "rate", "2.5 Gb/sec (1X SDR)");
	collector_run(NULL, 3);
	assert_int_equal(reading("link_up"), 1);
	assert_int_equal(reading("ib_state"), 2);
	assert_int_equal(reading("link_speed"), 2500);
}

static void
counters_that_firmware_refuses_are_left_alone(void **state UTIL_UNUSED)
{
	unsigned int refused, readable;

	start_infiniband();
	collector_run(NULL, 3600);
	refused = kernel_waits;
	put(PORT, "counters/symbol_error", "0");
	kernel_waits = 0;
	start_infiniband();
	collector_run(NULL, 3600);
	readable = kernel_waits;
	/* One file every 4 s is read far more often than ten that are refused. */
	assert_in_range(readable - refused, 800, 900);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_slowest_hop_decides),
		TEST(a_virtual_function_has_its_parents_link),
		TEST(errors_are_counted_at_both_ends_of_each_link),
		TEST(an_infiniband_port_has_a_state_and_counters),
		TEST(counters_that_firmware_refuses_are_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
