/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The settings that break RDMA or slow DPDK down. Most are right for one site and wrong for
 * another, so a warning needs a second fact, such as a GPU or a like card that is set otherwise.
 */

#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/pci_regs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "host_sysfs.h"

#define PORT SYSFS_RDMA "/%s/ports/%u"
#define NODES "devices/system/node"
#define PCI_CLASS_3D 0x0302
#define PCI_CLASS_ACCELERATOR 0x1200
#define ROCE_HEADER_BYTES 96 /* what Linux takes off the netdev's MTU */
#define MAX_GIDS 256
#define PRIORITIES 8

struct subject {
	struct checks *checks;
	const char *name; /* of the check */
	const struct host_device *device;
	const struct host_device *all;
	int count;
};

#define SAY(subject, status, remedy, ...) \
	checks_add((subject)->checks, status, (subject)->name, remedy, __VA_ARGS__)

static bool
host_has_gpu(void)
{
	struct sysfs_list functions;
	bool found = false;
	uint64_t class;

	sysfs_list(&functions, SYSFS_PCI);
	for (int i = 0; i < functions.count && !found; i++)
		found = sysfs_number(&class, SYSFS_PCI "/%s/class", functions.entries[i]->d_name) ==
				0 &&
			(class >> 8 == PCI_CLASS_3D || class >> 8 == PCI_CLASS_ACCELERATOR);
	sysfs_list_free(&functions);
	return found;
}

/* Returns 1 if the bridge sends peer-to-peer traffic to the root complex, or -1 if unknown. */
static int
acs_redirects(const char *bridge)
{
	uint32_t config[PCI_CFG_SPACE_EXP_SIZE / 4] = {0}, at = PCI_CFG_SPACE_SIZE / 4;
	char path[PATH_MAX];
	ssize_t size = -1;
	int fd;

	sysfs_path(path, SYSFS_PCI "/%s/config", bridge);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		size = read(fd, config, sizeof(config));
		close(fd);
	}
	/* Without CAP_SYS_ADMIN the file ends after its first 64 bytes. */
	if (size < PCI_CFG_SPACE_SIZE)
		return -1;
	for (size_t hops = 0; hops < UTIL_DIM(config) && at != 0 && at + 1 < UTIL_DIM(config);
	     hops++) {
		if (PCI_EXT_CAP_ID(le32toh(config[at])) == PCI_EXT_CAP_ID_ACS)
			return (le32toh(config[at + 1]) >> 16 & (PCI_ACS_RR | PCI_ACS_CR)) != 0;
		at = PCI_EXT_CAP_NEXT(le32toh(config[at])) / 4;
	}
	return 0;
}

static void
check_acs(const struct subject *subject)
{
	char name[HOST_NAME_SIZE], bridge[HOST_PCI_SIZE], remedy[DOCTOR_TEXT_SIZE];
	int redirects = 0;

	snprintf(bridge, sizeof(bridge), "%s", subject->device->pci);
	while (redirects == 0 && sysfs_real_name(name, SYSFS_PCI "/%s/..", bridge) == 0 &&
	       host_pci_parse(name, bridge))
		redirects = acs_redirects(bridge);
	snprintf(remedy, sizeof(remedy),
		 "unless virtual machines are given devices: setpci -s %s ECAP_ACS+6.w=0, and "
		 "likewise for the bridges above it",
		 bridge);
	if (redirects < 0)
		SAY(subject, CHECK_NOTE, NULL, "unchecked: reading a bridge needs CAP_SYS_ADMIN");
	else if (redirects == 0)
		SAY(subject, CHECK_OK, NULL, "no bridge above it redirects peer-to-peer DMA");
	else if (host_has_gpu())
		SAY(subject, CHECK_WARNING, remedy,
		    "%s redirects peer-to-peer DMA, which slows or breaks RDMA to GPU memory",
		    bridge);
	else
		SAY(subject, CHECK_OK, NULL, "on at %s, which matters only with GPU memory",
		    bridge);
}

static void
check_iommu(const struct subject *subject)
{
	char type[HOST_NAME_SIZE];

	if (subject->device->iommu_group[0] == '\0')
		SAY(subject, CHECK_OK, NULL, "off for this function");
	else if (sysfs_text(type, SYSFS_PCI "/%s/iommu_group/type", subject->device->pci) < 0)
		SAY(subject, CHECK_NOTE, NULL, "on; this kernel does not show its mode");
	else if (strcmp(type, "identity") == 0)
		SAY(subject, CHECK_OK, NULL, "in pass-through mode");
	else if (host_has_gpu())
		SAY(subject, CHECK_WARNING, "boot with iommu=pt",
		    "it translates (%s), which can break RDMA to GPU memory", type);
	else
		SAY(subject, CHECK_NOTE, NULL,
		    "it translates (%s), which can lower the packet rate; iommu=pt avoids that",
		    type);
}

static uint64_t
hugepages_on(const char *node)
{
	struct sysfs_list sizes;
	uint64_t total = 0, count;

	sysfs_list(&sizes, NODES "/%s/hugepages", node);
	for (int i = 0; i < sizes.count; i++)
		if (sysfs_number(&count, NODES "/%s/hugepages/%s/nr_hugepages", node,
				 sizes.entries[i]->d_name) == 0)
			total += count;
	sysfs_list_free(&sizes);
	return total;
}

static void
check_numa(const struct subject *subject)
{
	char node[HOST_NAME_SIZE], cpus[HOST_NAME_SIZE], remedy[DOCTOR_TEXT_SIZE];
	uint64_t number, everywhere = 0;
	unsigned int node_count = 0;
	struct sysfs_list nodes;

	sysfs_list(&nodes, NODES);
	for (int i = 0; i < nodes.count; i++) {
		node_count += strncmp(nodes.entries[i]->d_name, "node", strlen("node")) == 0;
		everywhere += hugepages_on(nodes.entries[i]->d_name);
	}
	sysfs_list_free(&nodes);
	if (node_count < 2) {
		SAY(subject, CHECK_OK, NULL, "the host has one node");
		return;
	}
	if (sysfs_number(&number, SYSFS_PCI "/%s/numa_node", subject->device->pci) < 0) {
		SAY(subject, CHECK_WARNING,
		    "update the BIOS, or write the node to its numa_node file",
		    "the host has %u nodes, and does not say which one has this card", node_count);
		return;
	}
	snprintf(node, sizeof(node), "node%" PRIu64, number);
	snprintf(remedy, sizeof(remedy), "dpdk-hugepages.py --node %" PRIu64 " --reserve 2G",
		 number);
	sysfs_text(cpus, NODES "/%s/cpulist", node);
	if (everywhere > 0 && hugepages_on(node) == 0)
		SAY(subject, CHECK_WARNING, remedy,
		    "it is on node %" PRIu64 ", but all hugepages are on other nodes", number);
	else
		SAY(subject, CHECK_OK, NULL, "on node %" PRIu64 "; poll it from CPUs %s", number,
		    cpus);
}

/* Returns the index of the first RoCE v2 GID that is not link-local, or -1. */
static int
find_routable_gid(const struct host_device *device, char address[INET6_ADDRSTRLEN])
{
	char text[HOST_NAME_SIZE];
	struct in6_addr gid;

	for (int i = 0; i < MAX_GIDS; i++) {
		if (sysfs_text(text, PORT "/gid_attrs/types/%d", device->rdma, device->port, i) <
			    0 ||
		    strcmp(text, "RoCE v2") != 0 ||
		    sysfs_text(text, PORT "/gids/%d", device->rdma, device->port, i) < 0 ||
		    inet_pton(AF_INET6, text, &gid) != 1 || IN6_IS_ADDR_LINKLOCAL(&gid))
			continue;
		inet_ntop(AF_INET6, &gid, address, INET6_ADDRSTRLEN);
		return i;
	}
	return -1;
}

/* Each of these gives a port's setting as text, or returns false if it has none that counts. */
typedef bool setting_reader(const struct host_device *device, char value[HOST_NAME_SIZE]);

static bool
read_gid_index(const struct host_device *device, char value[HOST_NAME_SIZE])
{
	char address[INET6_ADDRSTRLEN];
	int index = find_routable_gid(device, address);

	snprintf(value, HOST_NAME_SIZE, "%d", index);
	return index >= 0;
}

/* A port with no address is not used for RoCE, and often keeps the default. */
static bool
read_roce_mtu(const struct host_device *device, char value[HOST_NAME_SIZE])
{
	return read_gid_index(device, value) &&
	       sysfs_text(value, SYSFS_NET "/%s/mtu", device->netdev) == 0;
}

static bool
read_firmware(const struct host_device *device, char value[HOST_NAME_SIZE])
{
	return snprintf(value, HOST_NAME_SIZE, "%s", device->fw_version) > 0;
}

/* Warns, and returns true, if a card of the same board type is set otherwise. */
static bool
differs(const struct subject *subject, setting_reader *read_setting, const char *what,
	const char *remedy)
{
	const struct host_device *device = subject->device;
	char ours[HOST_NAME_SIZE], theirs[HOST_NAME_SIZE];

	if (device->board_id[0] == '\0' || !read_setting(device, ours))
		return false;
	for (const struct host_device *other = subject->all; other < subject->all + subject->count;
	     other++) {
		if (strcmp(other->board_id, device->board_id) != 0 ||
		    !read_setting(other, theirs) || strcmp(ours, theirs) == 0)
			continue;
		SAY(subject, CHECK_WARNING, remedy, "%s is %s, but %s on %s, which is a like card",
		    what, ours, theirs, doctor_device_name(other));
		return true;
	}
	return false;
}

static void
check_like_cards(const struct subject *subject)
{
	if (!differs(subject, read_firmware, "the firmware",
		     "write one version to both with mstflint, then reboot"))
		SAY(subject, CHECK_OK, NULL, "no like card runs other firmware");
}

static void
check_gids(const struct subject *subject)
{
	char address[INET6_ADDRSTRLEN];
	int index = find_routable_gid(subject->device, address);

	if (index < 0)
		SAY(subject, CHECK_NOTE, NULL,
		    "no RoCE v2 GID has an IP address; RoCE needs one on %s, and DPDK does not",
		    subject->device->netdev);
	else if (!differs(subject, read_gid_index, "the index of the first routable RoCE v2 GID",
			  "do not set one index for all ports, as NCCL_IB_GID_INDEX does; or take "
			  "the netdevs down and up, which numbers their GIDs afresh"))
		SAY(subject, CHECK_OK, NULL, "index %d is RoCE v2, at %s", index, address);
}

static void
check_mtu(const struct subject *subject)
{
	uint64_t mtu, roce = 4096;

	if (sysfs_number(&mtu, SYSFS_NET "/%s/mtu", subject->device->netdev) < 0) {
		SAY(subject, CHECK_NOTE, NULL, "unchecked: the netdev cannot be seen from here");
		return;
	}
	while (roce > 256 && roce + ROCE_HEADER_BYTES > mtu)
		roce /= 2;
	if (!differs(subject, read_roce_mtu, "the MTU",
		     "ip link set NETDEV mtu N, alike on every port and switch of the fabric"))
		SAY(subject, CHECK_OK, NULL, "%" PRIu64 ", which gives RoCE packets of %" PRIu64,
		    mtu, roce);
}

static bool
read_pfc(const struct host_device *device, char value[HOST_NAME_SIZE])
{
	uint8_t mask;
	int used;

	if (!read_gid_index(device, value) || host_pfc_read(device->netdev, &mask) < 0)
		return false;
	used = snprintf(value, HOST_NAME_SIZE, "%s", mask != 0 ? "on for priority" : "off");
	for (unsigned int priority = 0; priority < PRIORITIES; priority++)
		if ((mask >> priority & 1) != 0)
			used += snprintf(value + used, HOST_NAME_SIZE - used, " %u", priority);
	return true;
}

static void
check_pfc(const struct subject *subject)
{
	char pfc[HOST_NAME_SIZE];

	if (!read_pfc(subject->device, pfc))
		SAY(subject, CHECK_NOTE, NULL, "unchecked: the netdev does not show it");
	else if (!differs(subject, read_pfc, "PFC",
			  "dcb pfc set dev NETDEV prio-pfc N:on, as the switches have it"))
		SAY(subject, CHECK_OK, NULL, "%s; the switch must agree", pfc);
}

/* Only the vendor's out-of-tree driver has these files. Both roles need it for one priority. */
static void
check_ecn(const struct subject *subject)
{
	const char *netdev = subject->device->netdev;
	uint64_t notifies, reacts;
	unsigned int enabled = 0;

	for (unsigned int priority = 0; priority < PRIORITIES; priority++) {
		if (sysfs_number(&notifies, SYSFS_NET "/%s/ecn/roce_np/enable/%u", netdev,
				 priority) < 0 ||
		    sysfs_number(&reacts, SYSFS_NET "/%s/ecn/roce_rp/enable/%u", netdev, priority) <
			    0) {
			SAY(subject, CHECK_NOTE, NULL,
			    "unchecked: this driver does not show it; see ROCE_CC_PRIO_MASK in "
			    "mstconfig");
			return;
		}
		enabled += notifies != 0 && reacts != 0;
	}
	if (enabled > 0)
		SAY(subject, CHECK_OK, NULL, "on for %u of %d priorities", enabled, PRIORITIES);
	else
		SAY(subject, CHECK_WARNING,
		    "write 1 to /sys/class/net/NETDEV/ecn/roce_np/enable/PRIORITY and to roce_rp's",
		    "off for every priority, so RoCE does not slow down under congestion");
}

enum scope {
	ANY_FUNCTION,
	KERNEL_DRIVEN,
	ETHERNET,
	ROCE_IN_USE, /* the port has an address */
};

static const struct {
	const char *name;
	enum scope scope; /* each is within the one before */
	void (*check)(const struct subject *subject);
} settings[] = {
	{"acs", ANY_FUNCTION, check_acs},      {"numa", ANY_FUNCTION, check_numa},
	{"iommu", KERNEL_DRIVEN, check_iommu}, {"like_cards", KERNEL_DRIVEN, check_like_cards},
	{"gids", ETHERNET, check_gids},	       {"mtu", ETHERNET, check_mtu},
	{"pfc", ROCE_IN_USE, check_pfc},       {"ecn", ROCE_IN_USE, check_ecn},
};

void
check_settings(struct checks *checks, const struct host_device *device,
	       const struct host_device *devices, int count)
{
	char address[INET6_ADDRSTRLEN];
	enum scope scope = device->vfio				    ? ANY_FUNCTION
			   : !device->ethernet			    ? KERNEL_DRIVEN
			   : find_routable_gid(device, address) < 0 ? ETHERNET
								    : ROCE_IN_USE;

	for (size_t i = 0; i < UTIL_DIM(settings); i++)
		if (settings[i].scope <= scope)
			settings[i].check(&(struct subject){checks, settings[i].name, device,
							    devices, count});
}
