/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <syslog.h>

#include "prm.h"
#include "symptoms.h"

/* clang-format off */
#define CHECK_MEMLOCK \
	"Run `ulimit -l` inside the job: it must say unlimited. Set memlock in limits.conf, " \
	"LimitMEMLOCK=infinity for the service that starts it, or `--ulimit memlock=-1` for Docker."
#define CHECK_CAPABILITIES \
	"Try it as root. If that works, grant `setcap cap_net_raw,cap_net_admin,cap_ipc_lock+ep " \
	"PROGRAM`, or the same capabilities to the container."
#define CHECK_DEVICE_FILES \
	"`ls -l /dev/infiniband` must show uverbs files that the process may open, in its " \
	"container too."
#define CHECK_HUGEPAGES \
	"Run `grep Huge /sys/devices/system/node/node*/meminfo`: the port's node needs free " \
	"pages. Reserve them with `dpdk-hugepages.py --setup 2G`, and look in /dev/hugepages for " \
	"files that dead processes have left."
#define CHECK_VERSIONS \
	"Compare the firmware and driver in `ethtool -i $NETDEV`, and rdma-core's version, with " \
	"what the program needs. A VF has fewer features than its PF."
#define CHECK_OBJECTS \
	"Run `rdma resource show` and `ulimit -n`, and compare with the limits in `ibv_devinfo " \
	"-v`. Look for a process that leaks queues or memory regions."
#define CHECK_PEER_MEMORY \
	"For GPU memory, run `modprobe nvidia_peermem`, which needs OFED installed before the " \
	"GPU's driver, or use DMA-BUF with the open GPU driver. NCCL_NET_GDR_LEVEL=LOC avoids " \
	"both, as a test."
#define CHECK_BAR1 "For GPU memory, see whether BAR1 is full in `nvidia-smi -q -d MEMORY`."
#define CHECK_MTU \
	"If only large messages fail, compare active_mtu in `ibv_devinfo` at both ends, and the " \
	"MTU along the path: `ping -M do -s 4200 $PEER`."
#define CHECK_GID \
	"List the GIDs with `ibv_devinfo -v -d $DEVICE`, and choose at both ends the RoCE v2 one " \
	"with the right IP address: NCCL_IB_GID_INDEX, UCX_IB_GID_INDEX, or -x for perftest."
#define CHECK_LINK_LAYERS \
	"Compare link_layer in `ibv_devinfo` at both ends, and name ports of one kind in " \
	"NCCL_IB_HCA or UCX_NET_DEVICES."
#define CHECK_KERNEL_LOG "Run `dmesg | dpdk-nicdiag explain` on that host."
#define CHECK_PRESENCE "See whether `lspci -vs $PCI` still shows the card, without (rev ff)."
#define CHECK_POWER_CYCLE \
	"Save the kernel's log, then switch the host's power off and on. If it comes back, " \
	"update the firmware."

#define LIKELY(cause, check) {CAUSE_##cause, CONFIDENCE_LIKELY, check}
#define POSSIBLE(cause, check) {CAUSE_##cause, CONFIDENCE_POSSIBLE, check}
#define ROW(id, level, summary, ...) [SYMPTOM_##id] = {summary, level, {__VA_ARGS__}, #id}
#define SEQUEL(id, level, summary, ...) [SYMPTOM_##id] = {summary, level, {__VA_ARGS__}, #id, true}

const struct diagnosis_symptom diagnosis_symptoms[SYMPTOM_COUNT] = {
	/* Queue errors and events, to which the engine's rules give the first cause. */
	ROW(RETRY_EXCEEDED, LOG_ERR, "A request was never acknowledged",
	    LIKELY(PEER_UNREACHABLE,
		"Read the log of $PEER at the same time: its process may have exited."),
	    POSSIBLE(BAD_ADDRESS, "If no message ever got through, a wrong GID is usual. "
		CHECK_GID),
	    POSSIBLE(MTU_MISMATCH, CHECK_MTU)),
	ROW(ACCESS_REFUSED, LOG_ERR, "One end refused the other access to its memory",
	    LIKELY(BAD_MEMORY_ACCESS, "Check the remote key, the range and the region's lifetime."),
	    POSSIBLE(MTU_MISMATCH, CHECK_MTU)),
	ROW(REQUEST_REJECTED, LOG_ERR, "A message did not fit what the receiving end expected",
	    LIKELY(BAD_REQUEST, "Compare its length with the receive buffers."),
	    POSSIBLE(MTU_MISMATCH, CHECK_MTU)),
	ROW(LOCAL_PROTECTION, LOG_ERR, "The card could not use local memory",
	    LIKELY(BAD_MEMORY_ACCESS, "Check the local key, the range and the region's lifetime."),
	    POSSIBLE(GPU_MEMORY, "With GPU memory, ACS must be off: `lspci -vv | grep ACSCtl` may "
		"show no SrcValid+. NCCL_NET_GDR_LEVEL=LOC avoids it, as a test."),
	    POSSIBLE(IOMMU_FAULT,
		"Run `dmesg | grep -E 'DMAR|AMD-Vi|smmu'`, and try booting with iommu=pt.")),
	ROW(PCIE_CORRECTED, LOG_WARNING, "The PCIe link had errors that it corrected",
	    LIKELY(PCIE_ERRORS, "A few are harmless. If "
		"/sys/bus/pci/devices/$PCI/aer_dev_correctable keeps rising, reseat the card, or "
		"boot with pcie_aspm=off.")),

	/* Starting a DPDK program. */
	ROW(NO_VERBS_DEVICE, LOG_ERR, "The driver found no RDMA device behind the PCI function",
	    LIKELY(DRIVER_MISSING, "`lspci -ks $PCI` must show mlx5_core in use, not vfio-pci or "
		"igb_uio. Then run `modprobe mlx5_ib ib_uverbs`, and `ibv_devinfo` must list the "
		"device. A container needs /dev/infiniband and the ibverbs-providers package."),
	    POSSIBLE(MISSING_CAPABILITY, CHECK_DEVICE_FILES)),
	ROW(NO_RDMA_DEVICE, LOG_ERR, "The program found no usable RDMA device",
	    LIKELY(DRIVER_MISSING,
		   "Run `ibv_devinfo` where the program runs, and compare the names. If it lists "
		   "nothing, run `modprobe mlx5_ib ib_uverbs` and install ibverbs-providers; a "
		   "container also needs /dev/infiniband."),
	    POSSIBLE(LINK_DOWN, "Programs skip a port that is not active: see `rdma link`."),
	    POSSIBLE(MISSING_CAPABILITY, CHECK_DEVICE_FILES)),
	ROW(NO_NETDEV, LOG_ERR, "The driver cannot find the port's network interface",
	    LIKELY(DRIVER_MISSING,
		   "`ip link` must show the interface in the program's own network namespace, and "
		   "mlx5_core must have been built with Ethernet support."),
	    POSSIBLE(NOT_SUPPORTED, CHECK_VERSIONS)),
	ROW(UNKNOWN_CARD, LOG_ERR, "The program does not know this card",
	    LIKELY(NOT_SUPPORTED, "Use a newer release, built with DPDK's mlx5 driver."),
	    POSSIBLE(DRIVER_MISSING,
		"The card must stay bound to mlx5_core: see `lspci -ks $PCI`.")),
	ROW(NO_LIBRARY, LOG_ERR, "A library of rdma-core is missing, or is of the wrong version",
	    LIKELY(DRIVER_MISSING, "Install libibverbs1 and ibverbs-providers from one source, at "
		"least as new as those that the program was built with. `ldd PROGRAM` shows which "
		"are loaded.")),
	ROW(MODULE_MISMATCH, LOG_ERR, "A kernel module of the driver cannot be loaded",
	    LIKELY(DRIVER_MISSING, "`modinfo -n mlx5_core mlx5_ib ib_core` must show modules from "
		"one source, built for the running kernel. Install the kernel's extra modules, or "
		"rebuild OFED for it.")),
	SEQUEL(OPEN_FAILED, LOG_ERR, "The RDMA device could not be opened",
	    POSSIBLE(MISSING_CAPABILITY, CHECK_DEVICE_FILES),
	    POSSIBLE(DRIVER_MISSING, CHECK_VERSIONS),
	    POSSIBLE(FIRMWARE_FAULT, CHECK_KERNEL_LOG)),
	ROW(DENIED, LOG_ERR, "The kernel denied the process permission",
	    LIKELY(MISSING_CAPABILITY, CHECK_CAPABILITIES), POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK)),
	ROW(RAW_QUEUE_REFUSED, LOG_ERR,
	    "The device refused to create a raw Ethernet queue, which needs CAP_NET_RAW",
	    LIKELY(MISSING_CAPABILITY, CHECK_CAPABILITIES), POSSIBLE(NOT_SUPPORTED, CHECK_VERSIONS),
	    POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK)),
	ROW(EAL_DENIED, LOG_ERR,
	    "EAL lacks the right to use huge pages, physical addresses or its files",
	    LIKELY(MISSING_CAPABILITY, "Try it as root. Another user needs `--iova-mode=va`, a "
		"hugetlbfs mount that it can write or `--in-memory`, and XDG_RUNTIME_DIR."),
	    POSSIBLE(NO_HUGEPAGES, CHECK_HUGEPAGES)),
	ROW(UNSUPPORTED, LOG_ERR,
	    "The library, the kernel or the firmware lacks a feature that was asked for",
	    LIKELY(NOT_SUPPORTED, CHECK_VERSIONS),
	    POSSIBLE(DRIVER_MISSING, "A program that was built against an old rdma-core has stubs "
		"for newer calls. Rebuild it against the installed one.")),
	ROW(BAD_SETTING, LOG_ERR, "The driver rejected a device argument or a queue's settings",
	    LIKELY(NOT_SUPPORTED,
		   "Start without the argument that the line names, or with fewer descriptors, and "
		   "compare it with the mlx5 guide of this DPDK release.")),
	ROW(NOT_ETHERNET, LOG_ERR, "The port is in InfiniBand mode, and DPDK needs Ethernet",
	    LIKELY(WRONG_LINK_LAYER,
		   "Run `mstconfig -d $PCI set LINK_TYPE_P1=ETH`, or P2 for the second port, and "
		   "reboot.")),
	ROW(NO_HUGEPAGES, LOG_ERR, "EAL could not get the huge pages that it needs",
	    LIKELY(NO_HUGEPAGES, CHECK_HUGEPAGES),
	    POSSIBLE(MISSING_CAPABILITY, "The user must be able to write to /dev/hugepages.")),
	SEQUEL(NO_DPDK_MEMORY, LOG_ERR, "DPDK could not allocate its memory",
	       LIKELY(NO_HUGEPAGES, CHECK_HUGEPAGES), POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK)),
	ROW(NO_UAR, LOG_ERR, "No doorbell page could be allocated",
	    LIKELY(RESOURCES_EXHAUSTED, "Each process takes some. Run fewer on this function, or "
		"raise PF_LOG_BAR_SIZE or VF_LOG_BAR_SIZE with `mstconfig -d $PCI`."),
	    POSSIBLE(NOT_SUPPORTED, CHECK_VERSIONS)),
	ROW(ANOTHER_PRIMARY, LOG_ERR, "Another DPDK process holds the same runtime directory",
	    LIKELY(RESOURCES_EXHAUSTED,
		   "Find it with `fuser -v /var/run/dpdk/*/config` and stop it, or give this one a "
		   "`--file-prefix` of its own.")),
	ROW(EMPTY_POOL, LOG_ERR, "The mempool ran out while the Rx rings were being filled",
	    LIKELY(RX_NO_MBUF,
		   "Give the pool more mbufs than all the Rx and Tx descriptors and the caches "
		   "together, or use fewer descriptors.")),
	ROW(MBUF_TOO_SMALL, LOG_ERR, "A frame of the MTU's size does not fit the mbufs",
	    LIKELY(MTU_MISMATCH,
		"Use mbufs that hold a whole frame and the headroom, or turn on Rx scatter.")),
	ROW(MTU_REFUSED, LOG_ERR, "The port did not accept the MTU",
	    LIKELY(MTU_MISMATCH,
		"Compare it with maxmtu in `ip -d link`. A VF's MTU cannot exceed its PF's."),
	    POSSIBLE(MISSING_CAPABILITY, "Changing the MTU needs CAP_NET_ADMIN.")),
	ROW(FLOW_REFUSED, LOG_ERR, "The device refused a flow rule",
	    POSSIBLE(NOT_SUPPORTED, CHECK_VERSIONS),
	    POSSIBLE(MISSING_CAPABILITY,
		"Flow rules need CAP_NET_RAW, and on a VF often `ip link set PF vf N trust on`.")),
	SEQUEL(PORT_NO_MEMORY, LOG_ERR, "The port could not be set up; net_mlx5 says ENOMEM for "
	    "most objects that it is refused",
	    POSSIBLE(MISSING_CAPABILITY, CHECK_CAPABILITIES),
	    POSSIBLE(NO_HUGEPAGES, CHECK_HUGEPAGES),
	    POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK)),
	SEQUEL(START_NO_MEMORY, LOG_ERR, "The port's queues could not be allocated",
	       POSSIBLE(NO_HUGEPAGES, CHECK_HUGEPAGES), POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK),
	       POSSIBLE(MISSING_CAPABILITY, CHECK_CAPABILITIES),
	       POSSIBLE(RX_NO_MBUF, "The mempool must hold more mbufs than the Rx rings take.")),
	SEQUEL(PORT_UNUSABLE, LOG_ERR,
	    "The port could not be used, and the input does not show why",
	    POSSIBLE(DRIVER_MISSING, "Run it with `--log-level=pmd.*mlx5*:debug`. `lspci -ks $PCI` "
		"must show mlx5_core, `ibv_devinfo` must list the device, and DPDK must be built "
		"with mlx5."),
	    POSSIBLE(MISSING_CAPABILITY, CHECK_CAPABILITIES),
	    POSSIBLE(NOT_SUPPORTED, CHECK_VERSIONS),
	    POSSIBLE(WRONG_LINK_LAYER, "`ibv_devinfo` must show the link layer Ethernet.")),

	/* Setting up verbs. */
	ROW(MEMLOCK_LOW, LOG_ERR, "The limit on locked memory is too low",
	    LIKELY(MEMLOCK_LIMIT, CHECK_MEMLOCK)),
	ROW(REGISTER_NO_MEMORY, LOG_ERR, "Registering memory failed for lack of memory",
	    LIKELY(MEMLOCK_LIMIT, CHECK_MEMLOCK), POSSIBLE(RESOURCES_EXHAUSTED, CHECK_OBJECTS),
	    POSSIBLE(GPU_MEMORY, CHECK_BAR1)),
	ROW(REGISTER_BAD_ADDRESS, LOG_ERR,
	    "The kernel could not pin the memory that was to be registered",
	    LIKELY(GPU_MEMORY, CHECK_PEER_MEMORY),
	    POSSIBLE(BAD_MEMORY_ACCESS, "In the host's memory, the whole range must be mapped, and "
		"writable if the region is.")),
	ROW(REGISTER_INVALID, LOG_ERR, "The kernel rejected a registration of memory as invalid",
	    POSSIBLE(GPU_MEMORY, CHECK_PEER_MEMORY),
	    POSSIBLE(BAD_REQUEST, "The length may not be 0, and remote write needs local write."),
	    POSSIBLE(NOT_SUPPORTED, "Try it without relaxed ordering or on-demand paging.")),
	SEQUEL(REGISTER_FAILED, LOG_ERR, "Registering memory failed",
	       POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK), POSSIBLE(GPU_MEMORY, CHECK_PEER_MEMORY),
	       POSSIBLE(RESOURCES_EXHAUSTED, CHECK_OBJECTS)),
	ROW(GPU_REGISTER_FAILED, LOG_ERR, "Registering the GPU's memory failed",
	    LIKELY(GPU_MEMORY, CHECK_PEER_MEMORY " " CHECK_BAR1),
	    POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK)),
	ROW(QP_PORT_REJECTED, LOG_ERR, "A new queue could not be tied to its port",
	    LIKELY(NOT_SUPPORTED,
		"If libfabric chose PSM3, which is made for other cards, set FI_PROVIDER=verbs or "
		"FI_PROVIDER=^psm3."),
	    POSSIBLE(BAD_ADDRESS, "Check the port's number and the index of its partition key.")),
	ROW(NO_PEER_MEMORY, LOG_ERR, "The NIC has no way to reach the GPU's memory",
	    LIKELY(GPU_MEMORY, CHECK_PEER_MEMORY)),
	ROW(NO_GPU_DOORBELL, LOG_WARNING, "The GPU cannot map the NIC's doorbell page",
	    LIKELY(GPU_MEMORY,
		   "Load the GPU's driver with NVreg_RegistryDwords=\"PeerMappingOverride=1;\".")),
	ROW(CREATE_NO_MEMORY, LOG_ERR, "Creating a queue failed for lack of memory",
	    LIKELY(MEMLOCK_LIMIT, CHECK_MEMLOCK), POSSIBLE(RESOURCES_EXHAUSTED, CHECK_OBJECTS)),
	ROW(CREATE_INVALID, LOG_ERR, "A queue's size or features were rejected",
	    POSSIBLE(NOT_SUPPORTED,
		"Compare its depth, segments and inline size with `ibv_devinfo -v -d $DEVICE`."),
	    POSSIBLE(RESOURCES_EXHAUSTED, CHECK_OBJECTS),
	    POSSIBLE(DRIVER_MISSING, CHECK_VERSIONS)),
	SEQUEL(CREATE_FAILED, LOG_ERR, "Creating a queue failed",
	       POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK), POSSIBLE(RESOURCES_EXHAUSTED, CHECK_OBJECTS),
	       POSSIBLE(NOT_SUPPORTED, CHECK_VERSIONS)),
	ROW(CONNECT_TIMEOUT, LOG_ERR,
	    "Connecting failed because the peer's address could not be reached from the local one",
	    LIKELY(BAD_ADDRESS, "Both GIDs must be on networks that reach each other: try `ping -I "
		"$NETDEV $PEER`. Choose the GID index and the device alike at both ends; if the "
		"rails are not routed, set NCCL_CROSS_NIC=0."),
	    POSSIBLE(PEER_UNREACHABLE,
		"Check that the peer's port is up, and `ip neigh` for its address.")),
	ROW(CONNECT_INVALID, LOG_ERR, "The address or the path of a connection was rejected",
	    LIKELY(BAD_ADDRESS, CHECK_GID),
	    POSSIBLE(WRONG_LINK_LAYER, CHECK_LINK_LAYERS),
	    POSSIBLE(MTU_MISMATCH,
		"The path's MTU may not exceed active_mtu in `ibv_devinfo` at either end.")),
	ROW(CONNECT_REFUSED, LOG_ERR, "The peer refused the connection",
	    LIKELY(PEER_NOT_RECEIVING,
		"Check that its server is listening on that address and port.")),
	ROW(BAD_GID, LOG_ERR, "The chosen GID does not exist", LIKELY(BAD_ADDRESS, CHECK_GID)),
	ROW(NO_INTERFACE, LOG_ERR, "NCCL found no network interface with an address",
	    LIKELY(BAD_ADDRESS, "Compare NCCL_SOCKET_IFNAME with `ip -br addr` where the job runs.")),
	ROW(GID_CHANGED, LOG_WARNING, "The port's addresses changed while they were in use",
	    POSSIBLE(BAD_ADDRESS, "Find what added or removed an IP address, in `journalctl -u "
		"NetworkManager` or systemd-networkd. A link that drops does so too.")),
	ROW(MIXED_LINK_LAYERS, LOG_ERR, "An InfiniBand port was paired with an Ethernet one",
	    LIKELY(WRONG_LINK_LAYER, CHECK_LINK_LAYERS)),
	ROW(NO_ACTIVE_PORT, LOG_ERR, "The port that the program needs is not active",
	    LIKELY(LINK_DOWN, "Run `ibstat`. Polling or Disabled points to the cable or the "
		"switch's port, and Initializing to a missing subnet manager.")),
	SEQUEL(NO_CONNECTION_METHOD, LOG_WARNING, "Open MPI's openib transport cannot use the port",
	    POSSIBLE(NOT_SUPPORTED,
		"It does not support newer cards well: use `--mca pml ucx --mca btl ^openib`."),
	    POSSIBLE(BAD_ADDRESS,
		"On Ethernet it needs an IP address and `--mca btl_openib_cpc_include rdmacm`."),
	    POSSIBLE(MEMLOCK_LIMIT, CHECK_MEMLOCK)),
	ROW(EXHAUSTED, LOG_ERR, "The device or the process has reached a limit",
	    LIKELY(RESOURCES_EXHAUSTED, CHECK_OBJECTS)),
	ROW(DEVICE_IO_ERROR, LOG_ERR, "The device did not carry out a call",
	    POSSIBLE(FIRMWARE_FAULT, CHECK_KERNEL_LOG), POSSIBLE(DEVICE_LOST, CHECK_PRESENCE)),

	/* Firmware commands. */
	ROW(COMMAND_UNSUPPORTED, LOG_WARNING,
	    "The firmware does not offer a command to this function",
	    LIKELY(NOT_SUPPORTED, "Find the sender by the line's pid. If it is a monitor that "
		"reads counters, have it skip this device; otherwise compare `ethtool -i $NETDEV` "
		"with what the program needs.")),
	ROW(COMMAND_REFUSED, LOG_WARNING, "The firmware refused a command",
	    POSSIBLE(NOT_SUPPORTED, CHECK_VERSIONS),
	    POSSIBLE(BAD_REQUEST,
		"Check the caller's arguments. The syndrome tells the vendor which check failed."),
	    POSSIBLE(MISSING_CAPABILITY, CHECK_CAPABILITIES)),

	/* The kernel's driver, and the state of the card. */
	ROW(NO_PCI_SPACE, LOG_ERR,
	    "The system has no address space or bus numbers left for the function",
	    LIKELY(RESOURCES_EXHAUSTED, "Turn on SR-IOV and decoding above 4G in the BIOS, or boot "
		"with `pci=realloc`, or lower NUM_OF_VFS with `mstconfig -d $PCI`.")),
	ROW(NO_INTERRUPTS, LOG_ERR, "The driver could not get its interrupt vectors",
	    LIKELY(RESOURCES_EXHAUSTED, "Use fewer VFs or channels, or lower NUM_PF_MSIX and "
		"NUM_VF_MSIX with `mstconfig -d $PCI`.")),
	ROW(NO_KERNEL_MEMORY, LOG_ERR, "The driver could not get memory for the firmware",
	    LIKELY(RESOURCES_EXHAUSTED,
		"See `free -m`, and how much huge pages and VFs have taken.")),
	SEQUEL(FIRMWARE_SLOW, LOG_WARNING, "The firmware is slow to start",
	       POSSIBLE(FIRMWARE_HUNG, CHECK_POWER_CYCLE)),
	SEQUEL(PROBE_TIMEOUT, LOG_ERR, "The driver gave up waiting for the firmware",
	       LIKELY(FIRMWARE_HUNG, CHECK_POWER_CYCLE)),
	SEQUEL(PROBE_FAILED, LOG_ERR, "The kernel's driver could not start the device",
	       POSSIBLE(FIRMWARE_FAULT, CHECK_POWER_CYCLE), POSSIBLE(NOT_SUPPORTED, CHECK_VERSIONS),
	       POSSIBLE(DEVICE_LOST, CHECK_PRESENCE)),
	SEQUEL(RECOVERY_FAILED, LOG_ERR,
	    "The driver could not recover the device from a fatal error",
	    LIKELY(FIRMWARE_FAULT, CHECK_POWER_CYCLE),
	    POSSIBLE(DEVICE_LOST, CHECK_PRESENCE)),
	ROW(PCIE_DOWNGRADED, LOG_WARNING, "The PCIe link runs below what the card can do",
	    LIKELY(PCIE_DEGRADED, "Compare LnkCap in `lspci -vv` for the card and for its slot. If "
		"both can do more, reseat the card and its riser.")),
	ROW(SLOWEST_RATE, LOG_WARNING,
	    "The InfiniBand link came up at the lowest rate, or on one lane",
	    LIKELY(LINK_NEGOTIATION, "Run `mlxlink -d $DEVICE` for the speeds that the port and "
		"the cable allow, and reseat or replace the cable.")),
	ROW(MODULE_LIGHT_ALARM, LOG_WARNING,
	    "The module reports light or laser current outside its limits",
	    LIKELY(MODULE_SIGNAL, "Read `ethtool -m $NETDEV` again, since the flag may be an old "
		"one. Then clean the fibre's ends, and check that the far end is sending.")),
	ROW(MODULE_HEAT_ALARM, LOG_WARNING, "The module reports a temperature above its limit",
	    LIKELY(OVERHEATING, "Check the airflow over the card, and the fans.")),
};
/* clang-format on */

#define ANY_CALL CALL_NONE
#define ANY_ERRNO (-1)

/* The first row that fits decides. */
static const struct {
	enum diagnosis_call call;
	int errnum;
	enum diagnosis_symptom_id symptom;
} failed_calls[] = {
	{CALL_KERNEL_PROBE, ETIMEDOUT, SYMPTOM_PROBE_TIMEOUT},
	{CALL_KERNEL_PROBE, EBUSY, SYMPTOM_PROBE_TIMEOUT}, /* older kernels' word for the same */
	{CALL_KERNEL_PROBE, ENOMEM, SYMPTOM_NO_KERNEL_MEMORY},
	{CALL_KERNEL_PROBE, ENOSPC, SYMPTOM_NO_INTERRUPTS},
	{CALL_KERNEL_PROBE, ANY_ERRNO, SYMPTOM_PROBE_FAILED},

	{ANY_CALL, EPERM, SYMPTOM_DENIED},
	{ANY_CALL, EACCES, SYMPTOM_DENIED},
	{ANY_CALL, EOPNOTSUPP, SYMPTOM_UNSUPPORTED},
	{ANY_CALL, EPROTONOSUPPORT, SYMPTOM_UNSUPPORTED},
	{ANY_CALL, ENOSYS, SYMPTOM_UNSUPPORTED},
	{ANY_CALL, ENOSPC, SYMPTOM_EXHAUSTED},
	{ANY_CALL, EMFILE, SYMPTOM_EXHAUSTED},
	{ANY_CALL, EIO, SYMPTOM_DEVICE_IO_ERROR},

	{CALL_OPEN, ENOENT, SYMPTOM_NO_RDMA_DEVICE},
	{CALL_OPEN, ENODEV, SYMPTOM_NO_RDMA_DEVICE},
	{CALL_OPEN, ENOMEM, SYMPTOM_EXHAUSTED},
	{CALL_OPEN, ANY_ERRNO, SYMPTOM_OPEN_FAILED},

	{CALL_REGISTER, ENOMEM, SYMPTOM_REGISTER_NO_MEMORY},
	{CALL_REGISTER, EAGAIN, SYMPTOM_REGISTER_NO_MEMORY},
	{CALL_REGISTER, EFAULT, SYMPTOM_REGISTER_BAD_ADDRESS},
	{CALL_REGISTER, EINVAL, SYMPTOM_REGISTER_INVALID},
	{CALL_REGISTER, ANY_ERRNO, SYMPTOM_REGISTER_FAILED},

	{CALL_REGISTER_GPU, ENOMEM, SYMPTOM_REGISTER_NO_MEMORY},
	{CALL_REGISTER_GPU, ANY_ERRNO, SYMPTOM_GPU_REGISTER_FAILED},

	{CALL_CREATE, ENOMEM, SYMPTOM_CREATE_NO_MEMORY},
	{CALL_CREATE, EAGAIN, SYMPTOM_EXHAUSTED},
	{CALL_CREATE, EINVAL, SYMPTOM_CREATE_INVALID},
	{CALL_CREATE, ANY_ERRNO, SYMPTOM_CREATE_FAILED},

	{CALL_CONNECT, ETIMEDOUT, SYMPTOM_CONNECT_TIMEOUT},
	{CALL_CONNECT, ENETUNREACH, SYMPTOM_CONNECT_TIMEOUT},
	{CALL_CONNECT, EHOSTUNREACH, SYMPTOM_CONNECT_TIMEOUT},
	{CALL_CONNECT, ECONNREFUSED, SYMPTOM_CONNECT_REFUSED},
	{CALL_CONNECT, ENODATA, SYMPTOM_BAD_GID},
	{CALL_CONNECT, ENOMEM, SYMPTOM_EXHAUSTED},
	{CALL_CONNECT, ANY_ERRNO, SYMPTOM_CONNECT_INVALID},

	{CALL_DPDK_PROBE, ENOMEM, SYMPTOM_PORT_NO_MEMORY},
	{CALL_DPDK_START, ENOMEM, SYMPTOM_START_NO_MEMORY},
};

enum diagnosis_symptom_id
diagnosis_call_symptom(enum diagnosis_call call, int errnum)
{
	for (size_t i = 0; i < UTIL_DIM(failed_calls); i++)
		if ((failed_calls[i].call == call || failed_calls[i].call == ANY_CALL) &&
		    (failed_calls[i].errnum == errnum || failed_calls[i].errnum == ANY_ERRNO))
			return failed_calls[i].symptom;
	return SYMPTOM_PORT_UNUSABLE;
}

/* Firmware's answer to a process without CAP_NET_RAW that creates a TIS. */
#define SYNDROME_TIS_DENIED 0x6a6678

enum diagnosis_symptom_id
diagnosis_command_symptom(unsigned int opcode, unsigned int status, uint32_t syndrome, int errnum)
{
	if (status == PRM_STATUS_LIMIT || status == PRM_STATUS_NO_RESOURCES)
		return SYMPTOM_EXHAUSTED;
	if (syndrome == SYNDROME_TIS_DENIED || opcode == PRM_OP_CREATE_TIS)
		return SYMPTOM_RAW_QUEUE_REFUSED;
	if (status == PRM_STATUS_BAD_OPCODE)
		return SYMPTOM_COMMAND_UNSUPPORTED;
	if (status == PRM_STATUS_INTERNAL)
		return SYMPTOM_DEVICE_IO_ERROR;
	if (opcode == PRM_OP_INIT2RTR_QP)
		return SYMPTOM_CONNECT_INVALID;
	/* With neither, the command never reached the firmware, and the errno is the kernel's. */
	if (status == 0 && syndrome == 0)
		return errnum != 0 ? diagnosis_call_symptom(CALL_CREATE, errnum) : SYMPTOM_COUNT;
	return SYMPTOM_COMMAND_REFUSED;
}

enum diagnosis_symptom_id
diagnosis_further_causes(enum diagnosis_signal signal, const struct fault_error *error)
{
	if (error == NULL)
		return signal == SIGNAL_AER_CORRECTABLE ? SYMPTOM_PCIE_CORRECTED : SYMPTOM_COUNT;
	/* An Ethernet queue has no peer, and no path whose MTU could differ. */
	if (error->queue_type == FAULT_QUEUE_SQ || error->queue_type == FAULT_QUEUE_RQ ||
	    error->source == FAULT_SOURCE_NET_MLX5)
		return SYMPTOM_COUNT;
	switch (error->cause) {
	case FAULT_CAUSE_RETRY_EXCEEDED:
		return SYMPTOM_RETRY_EXCEEDED;
	case FAULT_CAUSE_LOCAL_ACCESS:
	case FAULT_CAUSE_REMOTE_ACCESS:
		return SYMPTOM_ACCESS_REFUSED;
	case FAULT_CAUSE_LOCAL_LENGTH:
	case FAULT_CAUSE_REMOTE_INVALID_REQUEST:
		return SYMPTOM_REQUEST_REJECTED;
	case FAULT_CAUSE_LOCAL_PROTECTION:
		return SYMPTOM_LOCAL_PROTECTION;
	default:
		return SYMPTOM_COUNT;
	}
}
