/* SPDX-License-Identifier: BSD-3-Clause */

/* Devices and counters, on sysfs trees laid out as Linux's drivers do. */

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "host.h"

#define PF0 "0000:3b:00.0"
#define PF1 "0000:3b:00.1"
#define CONNECTX3 "0x1003"
#define CONNECTX6 "0x101d"
#define CONNECTX_VF "0x101e"

static char root[PATH_MAX];
static struct host_device device;
static struct util_error error;

/* A path in the tree, with its directories made. It lasts for three more calls. */
UTIL_PRINTF(1)
static const char *
at(const char *format, ...)
{
	static char paths[4][2 * PATH_MAX];
	static unsigned int next;
	char *path = paths[next++ % UTIL_DIM(paths)];
	int length = snprintf(path, sizeof(paths[0]), "%s/", root);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path + length, PATH_MAX, format, arguments);
	va_end(arguments);
	for (char *slash = path + length; (slash = strchr(slash, '/')) != NULL; *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	return path;
}

static void
put(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static void
point(const char *link, const char *target)
{
	assert_int_equal(symlink(target, link), 0);
}

static void
add_function(const char *pci, const char *id, const char *driver)
{
	put(at("devices/%s/vendor", pci), "0x15b3");
	put(at("devices/%s/device", pci), id);
	put(at("devices/%s/class", pci), "0x020000");
	point(at("bus/pci/devices/%s", pci), at("devices/%s/", pci));
	if (driver != NULL)
		point(at("devices/%s/driver", pci), at("bus/pci/drivers/%s/", driver));
}

static void
add_rdma(const char *name, const char *parent)
{
	point(at("class/infiniband/%s", name), at("devices/%s/infiniband/%s/", parent, name));
	if (strcmp(parent, "virtual") != 0)
		point(at("class/infiniband/%s/device", name), at("devices/%s", parent));
	put(at("class/infiniband/%s/fw_ver", name), "22.39.1002");
	put(at("class/infiniband/%s/ports/1/link_layer", name), "Ethernet");
}

static void
add_netdev(const char *name, const char *parent, const char *dev_port)
{
	put(at("devices/%s/net/%s/dev_port", parent, name), dev_port);
	point(at("class/net/%s", name), at("devices/%s/net/%s", parent, name));
	point(at("class/net/%s/device", name), at("devices/%s", parent));
}

static void
add_mlx5(const char *name, const char *pci, const char *netdev)
{
	add_function(pci, CONNECTX6, "mlx5_core");
	add_rdma(name, pci);
	add_netdev(netdev, pci, "0");
}

static void
add_mlx4(void)
{
	add_function(PF0, CONNECTX3, "mlx4_core");
	add_rdma("mlx4_0", PF0);
	put(at("class/infiniband/mlx4_0/ports/2/link_layer"), "InfiniBand");
	add_netdev("eth0", PF0, "0");
	add_netdev("ib0", PF0, "1");
}

static void
expect_found(const char *name, const char *rdma)
{
	assert_int_equal(host_device_find(name, &device, &error), 0);
	assert_string_equal(device.rdma, rdma);
}

static void
expect_refused(const char *name, int errnum, const char *words)
{
	assert_int_equal(host_device_find(name, &device, &error), -errnum);
	if (strstr(error.text, words) == NULL)
		fail_msg("'%s' lacks '%s'", error.text, words);
}

static void
test_pci_addresses(void **state UTIL_UNUSED)
{
	static const char *const bad[] = {"",	     "3b:00",	"3b:00.8", "3b:20.0",	 "3b:00.0 ",
					  ":3b:0.0", "13b:0.0", "-1:00.0", "0:0:3b:0.0", "eth0"};
	char pci[HOST_PCI_SIZE];

	assert_true(host_pci_parse("3B:0.1", pci));
	assert_string_equal(pci, PF1);
	assert_true(host_pci_parse("10002:AF:1f.7", pci));
	assert_string_equal(pci, "10002:af:1f.7");
	for (size_t i = 0; i < UTIL_DIM(bad); i++)
		assert_false(host_pci_parse(bad[i], pci));
}

static void
test_every_name_gives_the_same_device(void **state UTIL_UNUSED)
{
	static const char *const names[] = {NULL, "", "mlx5_0", PF0, "3B:00.0", "ens1f0"};

	add_mlx5("mlx5_0", PF0, "ens1f0");
	for (size_t i = 0; i < UTIL_DIM(names); i++) {
		expect_found(names[i], "mlx5_0");
		assert_string_equal(device.pci, PF0);
		assert_string_equal(device.card, "0000:3b:00");
		assert_string_equal(device.netdev, "ens1f0");
		assert_string_equal(device.driver, "mlx5_core");
		assert_string_equal(device.fw_version, "22.39.1002");
		assert_int_equal(device.vendor, FAULT_VENDOR_MLX5);
		assert_true(device.ethernet && device.port == 1 && device.port_count == 1);
		assert_false(device.vfio || device.virtual_function || device.model);
	}
}

static void
test_refusals_list_the_devices(void **state UTIL_UNUSED)
{
	expect_refused(NULL, ENODEV, "this host has no RDMA device");
	add_mlx5("mlx5_10", PF1, "ens1f1");
	add_mlx5("mlx5_2", PF0, "ens1f0");
	expect_refused(NULL, ENOTUNIQ, "mlx5_2 (" PF0 "), mlx5_10 (" PF1 ")");
	expect_refused("mlx5_3", ENODEV, "mlx5_2 (" PF0 ")");
	expect_refused("3c:00.0", ENODEV, "no RDMA device at 0000:3c:00.0");
	expect_refused("../net/ens1f0", ENODEV, "not the name of a device");
	for (unsigned int i = 0; i < 100; i++) {
		char name[HOST_NAME_SIZE];

		snprintf(name, sizeof(name), "rxe%u", i);
		add_rdma(name, "virtual");
	}
	expect_refused(NULL, ENOTUNIQ, " more");
}

static void
test_functions_without_an_rdma_device(void **state UTIL_UNUSED)
{
	add_function(PF0, CONNECTX6, "vfio-pci");
	put(at("devices/" PF0 "/subsystem_vendor"), "0x1af4");
	put(at("devices/" PF0 "/subsystem_device"), "0x4e44");
	add_function(PF1, CONNECTX6, "mlx5_core");
	add_netdev("ens1f1", PF1, "0");
	add_function("0000:3c:00.0", CONNECTX6, NULL);
	expect_found(PF0, "");
	assert_true(device.vfio && device.model && host_device_is_current(&device));
	assert_int_equal(host_device_select_port(&device, 1, &error), 0);
	expect_refused(NULL, ENODEV, PF0 " (vfio-pci)");
	expect_refused(PF1, ENODEV, "bound to mlx5_core, but has no RDMA device");
	expect_refused("ens1f1", ENODEV, "bound to mlx5_core, but has no RDMA device");
	expect_refused("3c:00.0", ENODEV, "no driver is bound");
}

static void
test_virtual_functions_and_subfunctions(void **state UTIL_UNUSED)
{
	add_function(PF0, CONNECTX6, "mlx5_core");
	add_rdma("mlx5_0", PF0 "/mlx5_core.sf.2");
	add_netdev("sf0", PF0 "/mlx5_core.sf.2", "0");
	add_rdma("mlx5_1", PF0);
	add_mlx5("mlx5_2", "0000:3b:01.2", "vf0");
	point(at("devices/0000:3b:01.2/physfn"), at("devices/" PF0));
	add_function("0000:00:05.0", CONNECTX_VF, "mlx5_core");
	add_rdma("mlx5_3", "0000:00:05.0");

	expect_found(PF0, "mlx5_1");
	expect_found("mlx5_core.sf.2", "mlx5_0");
	expect_found("sf0", "mlx5_0");
	assert_string_equal(device.subfunction, "mlx5_core.sf.2");
	assert_string_equal(device.pci, PF0);
	expect_found("vf0", "mlx5_2");
	assert_true(device.virtual_function);
	assert_string_equal(device.card, "0000:3b:00");
	expect_found("mlx5_3", "mlx5_3");
	assert_true(device.virtual_function);
}

static void
test_ports_of_mlx4(void **state UTIL_UNUSED)
{
	add_mlx4();
	expect_found("ib0", "mlx4_0");
	assert_int_equal(device.vendor, FAULT_VENDOR_MLX4);
	assert_true(device.port == 2 && device.port_count == 2 && !device.ethernet);
	assert_int_equal(host_device_select_port(&device, 1, &error), 0);
	assert_string_equal(device.netdev, "eth0");
	assert_int_equal(host_device_select_port(&device, 3, &error), -EINVAL);
	assert_int_equal(host_device_select_port(&device, 0, &error), -EINVAL);
}

static void
test_soft_roce_and_bonds(void **state UTIL_UNUSED)
{
	add_rdma("a_rxe", "virtual");
	put(at("class/infiniband/a_rxe/parent"), "ens1f0");
	add_rdma("b_rxe", "virtual");
	put(at("class/infiniband/b_rxe/parent"), "dummy0");
	add_mlx5("mlx5_bond_0", PF0, "ens1f0");
	put(at("class/infiniband/mlx5_bond_0/ports/1/gid_attrs/ndevs/0"), "bond0");

	expect_found("dummy0", "b_rxe");
	assert_int_equal(device.vendor, FAULT_VENDOR_OTHER);
	assert_string_equal(device.pci, "");
	expect_found("ens1f0", "mlx5_bond_0");
	expect_found("bond0", "mlx5_bond_0");
}

static void
test_a_new_bind_is_a_new_instance(void **state UTIL_UNUSED)
{
	add_mlx5("mlx5_0", PF0, "ens1f0");
	expect_found(NULL, "mlx5_0");
	assert_true(host_device_is_current(&device));
	/* Kept, since an ordinary file system would reuse its number. */
	assert_int_equal(rename(at("class/infiniband/mlx5_0"), at("old")), 0);
	assert_false(host_device_is_current(&device));
	point(at("class/infiniband/mlx5_0"), at("devices/" PF0 "/infiniband/mlx5_0"));
	assert_false(host_device_is_current(&device));
}

static void
test_counters_of_mlx4(void **state UTIL_UNUSED)
{
	struct host_counters counters;

	add_mlx4();
	put(at("class/infiniband/mlx4_0/ports/1/hw_counters/sq_num_to"), "1");
	put(at("class/infiniband/mlx4_0/ports/2/hw_counters/sq_num_to"), "4294967295");
	put(at("class/infiniband/mlx4_0/ports/2/hw_counters/lifespan"), "10");
	put(at("class/infiniband/mlx4_0/hw_counters/num_cqovf"), "3");
	expect_found("ib0", "mlx4_0");
	assert_int_equal(host_counters_open(&counters, &device, &error), 0);
	assert_int_equal(counters.count, 2);
	assert_int_equal(host_counters_read(&counters), 2);
	assert_string_equal(counters.list[0].name, "sq_num_to");
	assert_true(counters.list[0].per_port && counters.list[0].wraps);
	assert_int_equal(counters.list[0].value, UINT32_MAX);
	assert_string_equal(counters.list[1].name, "num_cqovf");
	assert_true(!counters.list[1].per_port && counters.list[1].value == 3);
	host_counters_close(&counters);
}

#define COUNTER(name) at("class/infiniband/mlx5_0/ports/1/hw_counters/" name)

static void
test_an_odd_file_costs_only_its_counter(void **state UTIL_UNUSED)
{
	struct host_counters counters;

	add_mlx5("mlx5_0", PF0, "ens1f0");
	put(COUNTER("a_text"), "N/A (no PMA)");
	put(COUNTER("b_negative"), "-1");
	put(COUNTER("c_huge"), "18446744073709551616");
	assert_int_equal(mkfifo(COUNTER("d_fifo"), 0600), 0);
	assert_int_equal(mkdir(COUNTER("e_directory"), 0700), 0);
	put(COUNTER("f \"name\""), "1");
	put(COUNTER("np_cnp_sent"), "18446744073709551615");
	put(COUNTER("out_of_buffer"), "7");
	expect_found(NULL, "mlx5_0");
	assert_int_equal(host_counters_open(&counters, &device, &error), 0);
	assert_int_equal(counters.count, 7);
	assert_int_equal(host_counters_read(&counters), 2);
	assert_true(counters.list[5].value == UINT64_MAX && !counters.list[5].wraps);
	assert_true(counters.list[6].value == 7 && counters.list[6].wraps);
	host_counters_close(&counters);
}

static void
test_a_failing_counter_is_retried_ever_less(void **state UTIL_UNUSED)
{
	struct host_counters counters;
	unsigned int sweep = 0;

	add_mlx5("mlx5_0", PF0, "ens1f0");
	put(COUNTER("out_of_buffer"), "");
	expect_found(NULL, "mlx5_0");
	assert_int_equal(host_counters_open(&counters, &device, &error), 0);
	/* It is tried in sweeps 0, 1, 3, 6, 11, 20 and 37. */
	for (; sweep <= 20; sweep++)
		assert_int_equal(host_counters_read(&counters), 0);
	put(COUNTER("out_of_buffer"), "5");
	for (; sweep < 37; sweep++)
		assert_int_equal(host_counters_read(&counters), 0);
	assert_int_equal(host_counters_read(&counters), 1);
	assert_int_equal(host_counters_read(&counters), 1);
	host_counters_close(&counters);
}

static void
test_the_uplinks_vport_counters_are_left_out(void **state UTIL_UNUSED)
{
	struct host_counters counters;

	add_mlx5("fake_0", PF0, "ens1f0");
	for (unsigned int port = 1; port <= 3; port++)
		put(at("class/infiniband/fake_0/ports/%u/hw_counters/vport_out_of_buffer", port),
		    "0");
	put(at("class/infiniband/fake_0/hw_counters/out_of_buffer"), "7");
	expect_found(NULL, "fake_0");
	for (unsigned int port = 1; port <= 3; port++) {
		assert_int_equal(host_device_select_port(&device, port, &error), 0);
		assert_int_equal(host_counters_open(&counters, &device, &error), 0);
		assert_int_equal(host_counters_read(&counters), port == 2 ? 2 : 1);
		assert_int_equal(counters.list[counters.count - 1].value, 7);
		host_counters_close(&counters);
	}
}

static void
test_the_serial_number_in_whole_and_cut_data(void **state UTIL_UNUSED)
{
	static const char vpd[] = "\x82\x02\x00SN\x90\x13\x00PN\x03MCXSN\x0a"
				  "MT2113X\x1b  \x78";
	char serial[HOST_NAME_SIZE];

	add_mlx5("mlx5_0", PF0, "ens1f0");
	expect_found(NULL, "mlx5_0");
	assert_int_equal(host_device_serial(&device, serial), -ENOENT);
	for (size_t size = 0; size < sizeof(vpd); size++) {
		FILE *file = fopen(at("devices/%s/vpd", PF0), "w");

		assert_non_null(file);
		fwrite(vpd, 1, size, file);
		fclose(file);
		assert_int_equal(host_device_serial(&device, serial), size < 27 ? -ENODATA : 0);
		assert_string_equal(serial, size < 27 ? "" : "MT2113X\\x1b");
	}
}

static void
test_tracefs_is_never_mounted(void **state UTIL_UNUSED)
{
	struct host_trace *trace;

	add_mlx5("mlx5_0", PF0, "ens1f0");
	at("kernel/tracing/");
	expect_found(NULL, "mlx5_0");
	assert_int_equal(host_trace_open(&trace, &device, NULL, &error), -ENOENT);
	assert_null(trace);
	assert_non_null(strstr(error.text, "tracefs is not mounted"));
}

static int
make_tree(void **state UTIL_UNUSED)
{
	snprintf(root, sizeof(root), P_tmpdir "/nicdiag-sysfs-XXXXXX");
	return mkdtemp(root) != NULL ? setenv("SYSFS_PATH", root, 1) : -1;
}

static int
remove_entry(const char *path, const struct stat *status UTIL_UNUSED, int type UTIL_UNUSED,
	     struct FTW *walk UTIL_UNUSED)
{
	return remove(path);
}

static int
remove_tree(void **state UTIL_UNUSED)
{
	return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

#define ON_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_tree, remove_tree)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_pci_addresses),
		ON_A_TREE(test_every_name_gives_the_same_device),
		ON_A_TREE(test_refusals_list_the_devices),
		ON_A_TREE(test_functions_without_an_rdma_device),
		ON_A_TREE(test_virtual_functions_and_subfunctions),
		ON_A_TREE(test_ports_of_mlx4),
		ON_A_TREE(test_soft_roce_and_bonds),
		ON_A_TREE(test_a_new_bind_is_a_new_instance),
		ON_A_TREE(test_counters_of_mlx4),
		ON_A_TREE(test_an_odd_file_costs_only_its_counter),
		ON_A_TREE(test_a_failing_counter_is_retried_ever_less),
		ON_A_TREE(test_the_uplinks_vport_counters_are_left_out),
		ON_A_TREE(test_the_serial_number_in_whole_and_cut_data),
		ON_A_TREE(test_tracefs_is_never_mounted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
