/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds and describes devices from sysfs. Only host_device_probe() costs a firmware command. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "host_sysfs.h"

#define PCI_VENDOR_MELLANOX 0x15b3
#define PCI_BASE_CLASS_NETWORK 0x02
#define MODEL_SUBSYSTEM_VENDOR 0x1af4
#define MODEL_SUBSYSTEM_DEVICE 0x4e44
#define HEX_DIGITS "0123456789abcdefABCDEF"

/* Reads one to @digits hex digits, which @end must follow. */
static bool
pci_field(const char **text, size_t digits, char end, unsigned long *value)
{
	size_t length = strspn(*text, HEX_DIGITS);

	if (length == 0 || length > digits || (*text)[length] != end)
		return false;
	*value = strtoul(*text, NULL, 16);
	*text += length + 1;
	return true;
}

bool
host_pci_parse(const char *text, char pci[HOST_PCI_SIZE])
{
	bool has_domain = strchr(text, ':') != strrchr(text, ':');
	unsigned long domain = 0, bus, slot, function;

	if (has_domain && !pci_field(&text, 8, ':', &domain))
		return false;
	if (!pci_field(&text, 2, ':', &bus) || !pci_field(&text, 2, '.', &slot) ||
	    !pci_field(&text, 1, '\0', &function) || slot > 0x1f || function > 7)
		return false;
	snprintf(pci, HOST_PCI_SIZE, "%04lx:%02lx:%02lx.%lx", domain, bus, slot, function);
	return true;
}

static uint64_t
pci_attribute(const char *pci, const char *name)
{
	uint64_t value;

	return sysfs_number(&value, SYSFS_PCI "/%s/%s", pci, name) == 0 ? value : 0;
}

/* By its ids, since it may have no driver. mlx4's are a closed set; all later cards are mlx5. */
static enum fault_vendor
pci_vendor(const char *pci)
{
	uint64_t id;

	if (pci_attribute(pci, "vendor") != PCI_VENDOR_MELLANOX)
		return FAULT_VENDOR_OTHER;
	id = pci_attribute(pci, "device");
	if ((id >= 0x1002 && id <= 0x1010) || (id >= 0x6340 && id <= 0x676e))
		return FAULT_VENDOR_MLX4;
	/* The same cards have bridges and management functions too. */
	if (pci_attribute(pci, "class") >> 16 != PCI_BASE_CLASS_NETWORK)
		return FAULT_VENDOR_OTHER;
	return FAULT_VENDOR_MLX5;
}

/* A guest sees no physfn link, so there only the id tells. */
static bool
has_vf_id(const struct host_device *device)
{
	static const uint16_t vf_ids[] = {0x1002, 0x1004, 0x1012, 0x1014, 0x1016,
					  0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3};
	uint64_t id = pci_attribute(device->pci, "device");

	for (size_t i = 0; i < UTIL_DIM(vf_ids); i++)
		if (id == vf_ids[i])
			return device->vendor != FAULT_VENDOR_OTHER;
	return false;
}

static void
describe_pci(struct host_device *device)
{
	const char *pci = device->pci;
	char parent[HOST_NAME_SIZE];
	bool has_parent;

	sysfs_real_name(device->driver, SYSFS_PCI "/%s/driver", pci);
	sysfs_real_name(device->iommu_group, SYSFS_PCI "/%s/iommu_group", pci);
	sysfs_real_name(parent, SYSFS_PCI "/%s/physfn", pci);
	has_parent = host_pci_parse(parent, device->card);
	if (!has_parent)
		memcpy(device->card, pci, sizeof(device->card));
	device->card[strcspn(device->card, ".")] = '\0';
	device->vendor = pci_vendor(pci);
	device->vfio = strcmp(device->driver, "vfio-pci") == 0;
	device->virtual_function = has_parent || has_vf_id(device);
	device->model = pci_attribute(pci, "subsystem_vendor") == MODEL_SUBSYSTEM_VENDOR &&
			pci_attribute(pci, "subsystem_device") == MODEL_SUBSYSTEM_DEVICE;
}

/* sysfs numbers its nodes in sequence, and each bind makes this node anew. */
static uint64_t
read_instance(const struct host_device *device)
{
	char path[PATH_MAX];
	struct stat status;

	if (device->rdma[0] != '\0')
		sysfs_path(path, SYSFS_RDMA "/%s", device->rdma);
	else
		sysfs_path(path, SYSFS_PCI "/%s/driver", device->pci);
	return lstat(path, &status) == 0 ? status.st_ino : 0;
}

bool
host_device_is_current(const struct host_device *device)
{
	return device->instance != 0 && read_instance(device) == device->instance;
}

int
host_device_version(const struct host_device *device, char version[HOST_NAME_SIZE])
{
	return sysfs_text(version, SYSFS_RDMA "/%s/fw_ver", device->rdma);
}

int
host_device_probe(const struct host_device *device)
{
	char state[HOST_NAME_SIZE];

	return sysfs_text(state, SYSFS_RDMA "/%s/ports/%u/state", device->rdma, device->port);
}

static unsigned int
netdev_port(const char *netdev)
{
	uint64_t index;

	return sysfs_number(&index, SYSFS_NET "/%s/dev_port", netdev) == 0 ? index + 1 : 1;
}

static void
find_netdev(struct host_device *device)
{
	struct sysfs_list netdevs;

	/* A RoCE port's first GID names it, even among representors; Soft-RoCE names its parent. */
	if (sysfs_text(device->netdev, SYSFS_RDMA "/%s/ports/%u/gid_attrs/ndevs/0", device->rdma,
		       device->port) == 0 ||
	    sysfs_text(device->netdev, SYSFS_RDMA "/%s/parent", device->rdma) == 0)
		return;
	sysfs_list(&netdevs, SYSFS_RDMA "/%s/device/net", device->rdma);
	for (int i = 0; i < netdevs.count && device->netdev[0] == '\0'; i++) {
		const char *name = netdevs.entries[i]->d_name;

		if (netdev_port(name) == device->port)
			util_escape(device->netdev, sizeof(device->netdev), name, strlen(name));
	}
	sysfs_list_free(&netdevs);
}

static void
describe_port(struct host_device *device, unsigned int port)
{
	char layer[HOST_NAME_SIZE];

	device->port = port;
	sysfs_text(layer, SYSFS_RDMA "/%s/ports/%u/link_layer", device->rdma, port);
	device->ethernet = strcmp(layer, "Ethernet") == 0;
	find_netdev(device);
}

int
host_device_select_port(struct host_device *device, unsigned int port, struct util_error *error)
{
	/* Under vfio-pci a function is one port. */
	unsigned int count = MAX(device->port_count, 1);

	if (port < 1 || port > count)
		return util_fail(error, EINVAL, "%s has no port %u: it has %u, numbered from 1",
				 device->vfio ? device->pci : device->rdma, port, count);
	if (!device->vfio)
		describe_port(device, port);
	return 0;
}

static void
describe_rdma(struct host_device *device, const char *name)
{
	char parent[HOST_NAME_SIZE];
	struct sysfs_list ports;

	*device = (struct host_device){.vendor = FAULT_VENDOR_OTHER};
	util_escape(device->rdma, sizeof(device->rdma), name, strlen(name));
	/* First, so that a new bind during the reads below shows as a change. */
	device->instance = read_instance(device);
	host_device_version(device, device->fw_version);
	sysfs_text(device->board_id, SYSFS_RDMA "/%s/board_id", name);
	sysfs_real_name(parent, SYSFS_RDMA "/%s/device", name);
	if (strstr(parent, "mlx5_core.sf.") == parent) {
		memcpy(device->subfunction, parent, sizeof(parent));
		sysfs_real_name(parent, SYSFS_RDMA "/%s/device/..", name);
	}
	if (host_pci_parse(parent, device->pci))
		describe_pci(device);
	sysfs_list(&ports, SYSFS_RDMA "/%s/ports", name);
	device->port_count = ports.count;
	sysfs_list_free(&ports);
	describe_port(device, 1);
}

static const struct host_device *
find_function(const struct host_device *devices, int count, const char *pci)
{
	for (int i = 0; i < count; i++)
		if (strcmp(devices[i].pci, pci) == 0 && devices[i].subfunction[0] == '\0')
			return &devices[i];
	return NULL;
}

static int
describe_all(struct host_device *devices, const struct sysfs_list *rdma,
	     const struct sysfs_list *functions)
{
	int count = 0;

	for (int i = 0; i < rdma->count; i++)
		describe_rdma(&devices[count++], rdma->entries[i]->d_name);
	for (int i = 0; i < functions->count; i++) {
		struct host_device *device = &devices[count];

		if (!host_pci_parse(functions->entries[i]->d_name, device->pci) ||
		    pci_vendor(device->pci) == FAULT_VENDOR_OTHER ||
		    find_function(devices, count, device->pci) != NULL)
			continue;
		device->instance = read_instance(device);
		device->port = 1;
		describe_pci(device);
		count++;
	}
	return count;
}

int
host_device_list(struct host_device **devices, struct util_error *error)
{
	struct sysfs_list rdma, functions;
	int ret = sysfs_list(&rdma, SYSFS_RDMA);

	*devices = NULL;
	if (ret < 0 && ret != -ENOENT)
		return util_fail(error, -ret, "cannot list RDMA devices: %s", strerror(-ret));
	sysfs_list(&functions, SYSFS_PCI);
	*devices = calloc(rdma.count + functions.count + 1, sizeof(**devices));
	if (*devices == NULL)
		ret = util_fail(error, ENOMEM, "no memory for the list of devices");
	else
		ret = describe_all(*devices, &rdma, &functions);
	sysfs_list_free(&rdma);
	sysfs_list_free(&functions);
	return ret;
}

/* Completes @error with the devices that could have been meant. */
static int
add_choices(const struct host_device *devices, int count, int ret, struct util_error *error)
{
	if (count == 0)
		return util_fail(error, -ret, "%s; this host has no RDMA device", error->text);
	util_fail(error, -ret, "%s; this host has", error->text);
	for (int i = 0; i < count; i++) {
		const struct host_device *device = &devices[i];
		const char *comma = i > 0 ? "," : "";
		char entry[2 * HOST_NAME_SIZE];

		if (device->rdma[0] == '\0')
			snprintf(entry, sizeof(entry), "%s (%s)", device->pci,
				 device->vfio ? "vfio-pci" : "no RDMA device");
		else if (device->pci[0] == '\0')
			snprintf(entry, sizeof(entry), "%s", device->rdma);
		else
			snprintf(entry, sizeof(entry), "%s (%s)", device->rdma, device->pci);
		if (strlen(error->text) + strlen(entry) + sizeof(",  and 99999 more") >
		    sizeof(error->text))
			return util_fail(error, -ret, "%s and %d more", error->text, count - i);
		util_fail(error, -ret, "%s%s %s", error->text, comma, entry);
	}
	return ret;
}

static int
choose_only(const struct host_device *devices, int count, struct host_device *device,
	    struct util_error *error)
{
	if (count == 0 || devices[0].rdma[0] == '\0')
		return util_fail(error, ENODEV, "no device is named, and there is no default");
	if (count > 1 && devices[1].rdma[0] != '\0')
		return util_fail(error, ENOTUNIQ, "no device is named, and there are several");
	*device = devices[0];
	return 0;
}

static int
choose_function(const struct host_device *devices, int count, const char *pci,
		struct host_device *device, struct util_error *error)
{
	const struct host_device *found = find_function(devices, count, pci);

	if (found == NULL)
		return util_fail(error, ENODEV, "there is no RDMA device at %s", pci);
	if (found->driver[0] == '\0')
		return util_fail(error, ENODEV, "no driver is bound to %s", pci);
	if (found->rdma[0] == '\0' && !found->vfio)
		return util_fail(error, ENODEV, "%s is bound to %s, but has no RDMA device", pci,
				 found->driver);
	*device = *found;
	return 0;
}

static bool
has_netdev(struct host_device *device, const char *netdev)
{
	for (unsigned int port = 1; port <= device->port_count; port++) {
		describe_port(device, port);
		if (strcmp(device->netdev, netdev) == 0)
			return true;
	}
	return false;
}

static int
choose_netdev(const struct host_device *devices, int count, const char *netdev,
	      struct host_device *device, struct util_error *error)
{
	char parent[HOST_NAME_SIZE];

	/* The netdev's own hardware comes before a Soft-RoCE device on top of it. */
	sysfs_real_name(parent, SYSFS_NET "/%s/device", netdev);
	for (int i = 0; i < count && parent[0] != '\0'; i++) {
		*device = devices[i];
		if (strcmp(parent,
			   device->subfunction[0] != '\0' ? device->subfunction : device->pci) != 0)
			continue;
		if (device->rdma[0] == '\0')
			return choose_function(devices, count, parent, device, error);
		if (has_netdev(device, netdev))
			return 0;
		return host_device_select_port(device, netdev_port(netdev), error);
	}
	for (int i = 0; i < count; i++) {
		*device = devices[i];
		if (has_netdev(device, netdev))
			return 0;
	}
	return util_fail(error, ENODEV, "%s is neither an RDMA device nor the netdev of one",
			 netdev);
}

static int
choose(const struct host_device *devices, int count, const char *name, struct host_device *device,
       struct util_error *error)
{
	char pci[HOST_PCI_SIZE];

	if (name == NULL || name[0] == '\0')
		return choose_only(devices, count, device, error);
	if (host_pci_parse(name, pci))
		return choose_function(devices, count, pci, device, error);
	if (strlen(name) >= HOST_NAME_SIZE || strchr(name, '/') != NULL)
		return util_fail(error, ENODEV, "%.64s is not the name of a device", name);
	for (int i = 0; i < count; i++) {
		if (strcmp(devices[i].rdma, name) == 0 ||
		    strcmp(devices[i].subfunction, name) == 0) {
			*device = devices[i];
			return 0;
		}
	}
	return choose_netdev(devices, count, name, device, error);
}

int
host_device_find(const char *name, struct host_device *device, struct util_error *error)
{
	struct host_device *devices, found;
	int count = host_device_list(&devices, error);
	int ret;

	if (devices == NULL)
		return count;
	ret = choose(devices, count, name, &found, error);
	if (ret < 0)
		add_choices(devices, count, ret, error);
	else
		*device = found;
	free(devices);
	return ret;
}
