/* SPDX-License-Identifier: BSD-3-Clause */

/* What ports the application has, and what they are. */

#include <errno.h>

#include <dev_driver.h>
#include <rte_devargs.h>
#include <rte_string_fns.h>

#include "host.h"
#include "nicdiag.h"

static bool
has_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

bool
nicdiag_is_bond(const struct rte_eth_dev *dev)
{
	return has_prefix(dev->data->name, "net_bonding") ||
	       has_prefix(dev->data->name, "eth_bond");
}

void
nicdiag_describe_port(const struct rte_eth_dev *dev, struct monitor_attached_port *port)
{
	const char *name = dev->device != NULL ? dev->device->name : "";
	struct host_device function;
	struct util_error error;

	*port = (struct monitor_attached_port){.id = dev->data->port_id};
	util_escape(port->name, sizeof(port->name), dev->data->name, strlen(dev->data->name));
	if (host_pci_parse(name, port->device)) {
		/* Only net_mlx5 makes a port of a function that the kernel's mlx5 drives. */
		port->net_mlx5 = host_device_find(port->device, &function, &error) == 0 &&
				 function.vendor == FAULT_VENDOR_MLX5 && !function.vfio;
	} else if (has_prefix(name, "mlx5_")) {
		/* The auxiliary bus calls a subfunction mlx5_core.sf.N. */
		rte_strlcpy(port->device, name, sizeof(port->device));
		port->net_mlx5 = true;
	}
}

bool
nicdiag_is_our_name(const char *name)
{
	return has_prefix(name, "net_nicdiag");
}

bool
nicdiag_port_is_called(const struct rte_eth_dev *dev, const char *name)
{
	char wanted[HOST_PCI_SIZE], address[HOST_PCI_SIZE];

	if (strcmp(dev->data->name, name) == 0)
		return true;
	if (dev->device == NULL)
		return false;
	return strcmp(dev->device->name, name) == 0 ||
	       (host_pci_parse(name, wanted) && host_pci_parse(dev->device->name, address) &&
		strcmp(wanted, address) == 0);
}

struct rte_eth_dev *
nicdiag_find_port(const char *name)
{
	NICDIAG_FOR_EACH_PORT(dev)
	{
		if (nicdiag_port_is_called(dev, name))
			return dev;
	}
	return NULL;
}

int
nicdiag_refuse_missing_port(const char *name, struct util_error *error)
{
	char names[sizeof(error->text)] = "";

	NICDIAG_FOR_EACH_PORT(dev)
	{
		size_t used = strlen(names);

		snprintf(names + used, sizeof(names) - used, "%s%s", used > 0 ? ", " : "",
			 dev->data->name);
	}
	return util_fail(error, ENODEV,
			 "attach=%s names no port; the ports probed so far are: %s. "
			 "For a port that is plugged later, add wait=1",
			 name, names[0] != '\0' ? names : "none");
}

static bool
makes_a_port(const struct rte_devargs *option)
{
	const char *arguments = option->args != NULL ? option->args : "";

	if (nicdiag_is_our_name(option->name))
		return has_prefix(arguments, "port=") || strstr(arguments, ",port=") != NULL;
	return has_prefix(option->name, "net_") || has_prefix(option->name, "eth_");
}

bool
nicdiag_port_is_coming(const char *name)
{
	struct rte_devargs *option;

	RTE_EAL_DEVARGS_FOREACH("vdev", option)
	{
		if (makes_a_port(option) && (name == NULL || strcmp(option->name, name) == 0) &&
		    rte_eth_dev_allocated(option->name) == NULL)
			return true;
	}
	return false;
}
