/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's lines on the link, the slot, the IOMMU and the start of the driver. */

#include "patterns.h"

static const struct printer mlx5 = {"mlx5_core", FINDING_EVENT, FAULT_VENDOR_MLX5};
static const struct printer if_mlx5 = {"mlx5_core", FINDING_EVENT, FAULT_VENDOR_MLX5,
				       .flags = PRINTER_NAMES_DRIVER};
static const struct printer kernel = {"Linux", FINDING_EVENT};
static const struct printer pci = {"Linux", FINDING_EVENT, .flags = PRINTER_ANY_DEVICE};
static const struct printer modprobe = {"modprobe", FINDING_EVENT};

/* Where the statement itself names the driver, or the vendor's id. */
static bool
is_mellanox(UTIL_UNUSED struct scanner *scanner, struct finding *draft)
{
	draft->driver = DRIVER_MELLANOX;
	return true;
}

#define DEVICE TEXT(pci, ANY_PCI)
#define SPEED(signal) READ_ONE(signal) " GT/s" OPT(" PCIe")

/* clang-format off */
const struct pattern kernel_patterns[] = {
	/* The link and the module. */
	{&if_mlx5, OPENS, "firmware version:", "firmware version: "
	 TEXT(fw_ver, "\\d++\\.\\d++\\.\\d++"), MEANS(STARTED),
	 FROM("mlx5_function_enable", "mlx5_core 0000:5e:00.0: firmware version: 22.39.1002")},
	{&if_mlx5, OPENS, "renamed from", TEXT(netdev, NAME) ": renamed from eth\\d",
	 .words_before = 1, MEANS(STARTED),
	 FROM("dev_change_name", "mlx5_core 0000:5e:00.0 ens3f0: renamed from eth2")},
	{&if_mlx5, OPENS, "link down", TEXT(netdev, NAME) ": Link down\\b", .words_before = 1,
	 MEANS(LINK_UP), FROM("mlx5e_update_carrier", "mlx5_core 0000:5e:00.0 ens3f0: Link down")},
	{&if_mlx5, OPENS, "link up", TEXT(netdev, NAME) ": Link up\\b", .words_before = 1,
	 MEANS(LINK_UP), .value = 1,
	 FROM("mlx5e_update_carrier", "mlx5_core 0000:5e:00.0 ens3f0: Link up")},
	{&if_mlx5, OPENS, "port:", TEXT(ibdev, NAME) ": Port: " DEC(port) " Link DOWN",
	 .words_before = 1, MEANS(LINK_UP),
	 FROM("ib_cache_update", "mlx5_core 0000:5e:00.0 mlx5_0: Port: 1 Link DOWN")},
	{&if_mlx5, OPENS, "port:", TEXT(ibdev, NAME) ": Port: " DEC(port) " Link ACTIVE",
	 .words_before = 1, MEANS(LINK_UP), .value = 1,
	 FROM("ib_cache_update", "mlx5_core 0000:5e:00.0 mlx5_0: Port: 1 Link ACTIVE")},
	{&mlx5, OPENS, "module event:", "module event: module " DEC(module) ", Cable unplugged",
	 MEANS(MODULE_PRESENT),
	 FROM("port_module",
	 "mlx5_core 0000:5e:00.0: Port module event: module 0, Cable unplugged")},
	{&mlx5, OPENS, "module event:", "module event: module " DEC(module) ", Cable plugged",
	 MEANS(MODULE_PRESENT), .value = 1,
	 FROM("port_module", "mlx5_core 0000:5e:00.0: Port module event: module 0, Cable plugged")},

	/* Queues that stand still. */
	{&kernel, OPENS, "netdev watchdog:", "NETDEV WATCHDOG: " TEXT(netdev, NAME)
	 " \\(mlx\\w++\\): transmit queue", is_mellanox, MEANS(TX_TIMEOUT),
	 FROM("dev_watchdog", "NETDEV WATCHDOG: ens3f0 (mlx5_core): transmit queue 4 timed out")},
	{&if_mlx5, OPENS, "netdev watchdog: cpu", MEANS(TX_TIMEOUT),
	 FROM("dev_watchdog", "mlx5_core 0000:5e:00.0 ens3f0: NETDEV WATCHDOG: CPU: 2: transmit "
	 "queue 4 timed out 15200 ms")},
	{&if_mlx5, OPENS, "timeout detected", "TX timeout detected", .words_before = 1,
	 MEANS(TX_TIMEOUT),
	 FROM("mlx5e_tx_timeout", "mlx5_core 0000:5e:00.0 ens3f0: TX timeout detected")},
	{&if_mlx5, OPENS, "timeout on channel", "RX timeout on channel", .words_before = 1,
	 MEANS(QUEUE_FAILED),
	 FROM("mlx5e_reporter_rx_timeout", "mlx5_core 0000:5e:00.0 ens3f0: RX timeout on channel: "
	 "3, ICOSQ: 0x91, RQ: 0x90, CQ: 0x41")},
	{&kernel, OPENS, "transmit timeout: latency", TEXT(netdev, "ib[\\w.]++")
	 ": transmit timeout", .words_before = 1, MEANS(TX_TIMEOUT),
	 FROM("ipoib_timeout", "ib0: transmit timeout: latency 1500 msecs")},

	/* The slot. */
	{&if_mlx5, READS, "available pcie bandwidth, limited",
	 "available PCIe bandwidth, limited by " SPEED(PCIE_SPEED) " x" READ_ONE(PCIE_WIDTH)
	 " link at \\S++ \\(capable of \\S++ Gb/s with " SPEED(PCIE_SPEED_CAPABLE) " x"
	 READ_ONE(PCIE_WIDTH_CAPABLE),
	 FROM("__pcie_print_link_status", "mlx5_core 0000:5e:00.0: 63.008 Gb/s available PCIe "
	 "bandwidth, limited by 8.0 GT/s PCIe x8 link at 0000:5d:00.0 (capable of 252.048 Gb/s "
	 "with 16.0 GT/s PCIe x16 link)")},
	{&if_mlx5, READS, "pcie link speed is", "PCIe link speed is " SPEED(PCIE_SPEED)
	 ", device supports " SPEED(PCIE_SPEED_CAPABLE),
	 FROM("mlx4_check_pcie_caps",
	 "mlx4_core 0000:5e:00.0: PCIe link speed is 5.0GT/s, device supports 8.0GT/s")},
	{&if_mlx5, READS, "pcie link width is", "PCIe link width is x" READ_ONE(PCIE_WIDTH)
	 ", device supports x" READ_ONE(PCIE_WIDTH_CAPABLE),
	 FROM("mlx4_check_pcie_caps",
	 "mlx4_core 0000:5e:00.0: PCIe link width is x4, device supports x8")},
	{&pci, OPENS, "pcie bus error: severity=corr", MEANS(AER_CORRECTABLE),
	 FROM("aer_print_error", "mlx5_core 0000:5e:00.0: PCIe Bus Error: severity=Correctable, "
	 "type=Physical Layer, (Receiver ID)")},
	{&pci, OPENS, "pcie bus error: severity=unc", "PCIe Bus Error: severity=\\w++ \\(Fatal",
	 MEANS(AER_FATAL),
	 FROM("aer_print_error", "mlx5_core 0000:5e:00.0: PCIe Bus Error: severity=Uncorrected "
	 "(Fatal), type=Inaccessible")},
	{&pci, OPENS, "pcie bus error: severity=unc", MEANS(AER_NONFATAL),
	 FROM("aer_print_error", "mlx5_core 0000:5e:00.0: PCIe Bus Error: severity=Uncorrectable "
	 "(Non-Fatal), type=Transaction Layer")},
	{&pci, OPENS, "aer:",
	 "AER: (?:Multiple )?Uncorrect\\w++ \\([\\w-]++\\) error (?:message )?received(?::| from) "
	 DEVICE, MEANS(AER_NONFATAL),
	 FROM("aer_print_port_info",
	 "pcieport 0000:5d:00.0: AER: Uncorrected (Non-Fatal) error received: 0000:5e:00.0")},
	{&pci, OPENS, "aer:",
	 "AER: (?:Multiple )?Correct\\w++ error (?:message )?received(?::| from) " DEVICE
	 "(?![^\\x01]{0,200}PCIe Bus Error)", MEANS(AER_CORRECTABLE),
	 FROM("aer_print_port_info",
	 "pcieport 0000:5d:00.0: AER: Correctable error message received from 0000:5e:00.0")},
	{&pci, OPENS, "aer_uncor_severity:", MEANS(AER_NONFATAL),
	 FROM("pci_print_aer", "mlx5_core 0000:5e:00.0: AER: aer_uncor_severity: 0x00062010")},
	{&pci, OPENS, "aer_layer=", "aer_layer=(?![^\\x01]{0,200}aer_uncor)",
	 MEANS(AER_CORRECTABLE),
	 FROM("pci_print_aer",
	 "mlx5_core 0000:5e:00.0: AER: aer_layer=Data Link Layer, aer_agent=Receiver ID")},
	{&pci, OPENS, "dpc: containment event", MEANS(DPC),
	 FROM("dpc_process_error",
	 "pcieport 0000:5d:00.0: DPC: containment event, status:0x1f01 source:0x0000")},
	{&mlx5, OPENS, "mlx5_pci_err_detected",
	 "mlx5_pci_err_detected (?:was called|[^\\n]{0,100}?Enter)", is_mellanox,
	 MEANS(AER_NONFATAL),
	 FROM("mlx5_pci_err_detected", "mlx5_core 0000:5e:00.0: mlx5_pci_err_detected Device state "
	 "= 1 pci_status: 1. Enter, pci channel state = 2")},
	{&pci, OPENS, "slot(", "Slot\\([^)\\n]{1,20}\\): (?:Link Down|Card not present)",
	 MEANS(DEVICE_GONE),
	 FROM("pciehp_handle_presence_or_link_change",
	 "pcieport 0000:5d:00.0: pciehp: Slot(3): Card not present")},
	{&mlx5, OPENS, "pci reads still not working", MEANS(DEVICE_GONE),
	 FROM("mlx5_health_try_recover",
	 "mlx5_core 0000:5e:00.0: health recovery flow aborted, PCI reads still not working")},
	{&if_mlx5, OPENS, "change power state from",
	 "change power state from \\w++ to \\w++(?:, device| \\(config space) inaccessible",
	 MEANS(DEVICE_GONE),
	 FROM("pci_power_up", "mlx5_core 0000:5e:00.0: Unable to change power state from D3cold to "
	 "D0, device inaccessible")},
	{&if_mlx5, OPENS, "not ready", "not ready \\d++ms after [\\w\\s]{1,20}; giving up",
	 MEANS(DEVICE_GONE),
	 FROM("pci_dev_wait", "mlx5_core 0000:5e:00.0: not ready 65535ms after FLR; giving up")},

	/* The IOMMU: Intel's, AMD's and Arm's. */
	{&pci, OPENS, "request device [", "Request device \\[" DEVICE
	 "\\] (?:PASID \\w++ )?fault addr", MEANS(IOMMU_FAULT),
	 FROM("dmar_fault_do_one", "DMAR: [DMA Write NO_PASID] Request device [5e:00.0] fault addr "
	 "0xffe00000 [fault reason 0x05] PTE Write access is not set")},
	{&pci, OPENS, "io_page_fault", "IO_PAGE_FAULT (?:device=" DEVICE "|domain=)",
	 MEANS(IOMMU_FAULT),
	 FROM("amd_iommu_report_page_fault", "mlx5_core 0000:5e:00.0: AMD-Vi: Event logged "
	 "[IO_PAGE_FAULT domain=0x001c address=0xffe00000 flags=0x0020]")},
	{&pci, OPENS, "event: f_", "event: F_\\w++ client: " DEVICE, MEANS(IOMMU_FAULT),
	 FROM("arm_smmu_dump_event", "arm-smmu-v3 arm-smmu-v3.2.auto: event: F_TRANSLATION client: "
	 "0002:01:00.0 sid: 0x20100 ssid: 0x0")},
	{&pci, OPENS, "event 0x1", "\\S*smmu\\S*+ event 0x1[0-3] received", .words_before = 1,
	 MEANS(IOMMU_FAULT),
	 FROM("arm_smmu_evtq_thread", "arm-smmu-v3 arm-smmu-v3.2.auto: event 0x10 received:")},
	{&pci, OPENS, "unhandled context fault: fsr", MEANS(IOMMU_FAULT),
	 FROM("arm_smmu_context_fault",
	 "arm-smmu 5000000.iommu: Unhandled context fault: fsr=0x402, iova=0xffe00000")},

	/* The firmware, and the start of the driver. */
	{&mlx5, OPENS, "firmware over", "Firmware over \\d++ MS in [\\w-]++ state",
	 MEANS(FW_INIT_TIMEOUT),
	 FROM("wait_fw_init",
	 "mlx5_core 0000:5e:00.0: Firmware over 120000 MS in initializing state, aborting")},
	{&mlx5, OPENS, "waiting for fw", "Waiting for FW [\\w-]++, timeout abort",
	 SYMPTOM(FIRMWARE_SLOW),
	 FROM("wait_fw_init",
	 "mlx5_core 0000:5e:00.0: Waiting for FW initialization, timeout abort in 100s")},
	{&if_mlx5, OPENS, "failed to allocate command entry", MEANS(FW_TIMEOUT),
	 FROM("cmd_work_handler",
	 "mlx5_core 0000:5e:00.0: cmd_work_handler:900:(pid 7): failed to allocate command entry")},
	{&mlx5, OPENS, "nic ifc still", SYMPTOM(RECOVERY_FAILED),
	 FROM("mlx5_error_sw_reset", "mlx5_core 0000:5e:00.0: NIC IFC still 0 after 1000ms.")},
	{&if_mlx5, OPENS, "health recovery failed", SYMPTOM(RECOVERY_FAILED),
	 FROM("mlx5_health_try_recover", "mlx5_core 0000:5e:00.0: health recovery failed")},
	{&if_mlx5, OPENS, "driver is in error state", SYMPTOM(RECOVERY_FAILED),
	 FROM("mlx5_fw_fatal_reporter_err_work",
	 "mlx5_core 0000:5e:00.0: Driver is in error state. Unloading")},
	{&if_mlx5, OPENS, "missing registers bar", SYMPTOM(NO_PCI_SPACE),
	 FROM("request_bar", "mlx5_core 0000:5e:00.0: Missing registers BAR, aborting")},
	{&if_mlx5, OPENS, "error requesting bars", SYMPTOM(NO_PCI_SPACE),
	 FROM("mlx5_pci_init", "mlx5_core 0000:5e:00.0: error requesting BARs, aborting")},
	{&pci, OPENS, "bar 0",
	 "BAR 0(?:: failed to assign \\[mem| \\[mem[^]]{0,50}\\]: failed to assign)",
	 SYMPTOM(NO_PCI_SPACE),
	 FROM("pci_assign_resource",
	 "pci 0000:5e:00.0: BAR 0: failed to assign [mem size 0x02000000 64bit pref]")},
	{&if_mlx5, OPENS, "not enough mmio resources", SYMPTOM(NO_PCI_SPACE),
	 FROM("sriov_enable", "mlx5_core 0000:5e:00.0: not enough MMIO resources for SR-IOV")},
	{&if_mlx5, OPENS, "pci_enable_sriov failed : -12", SYMPTOM(NO_PCI_SPACE),
	 FROM("mlx5_sriov_enable", "mlx5_core 0000:5e:00.0: pci_enable_sriov failed : -12")},
	{&if_mlx5, OPENS, "can't enable device", "(?:can't enable device: BAR|(?<=;\\x20)can't)",
	 SYMPTOM(NO_PCI_SPACE),
	 FROM("pci_enable_resources", "mlx5_core 0000:5e:00.0: can't enable device: BAR 0 [mem "
	 "size 0x02000000 64bit pref] not assigned")},
	{&if_mlx5, OPENS, "failed to", "Failed to (?:alloc IRQs|request irq|initialize irq table)",
	 SYMPTOM(NO_INTERRUPTS),
	 FROM("mlx5_irq_alloc", "mlx5_core 0000:5e:00.0: Failed to request irq. err = -28")},
	{&if_mlx5, OPENS, "failed to allocate", "failed to allocate (?:boot |init )?page",
	 SYMPTOM(NO_KERNEL_MEMORY),
	 FROM("alloc_system_page", "mlx5_core 0000:5e:00.0: failed to allocate page")},
	{&if_mlx5, OPENS, "umem get failed", "umem get failed \\(-" DEC(errnum) "\\)",
	 FAILED(REGISTER),
	 FROM("mr_umem_get", "infiniband mlx5_0: mr_umem_get:700:(pid 7): umem get failed (-14)")},
	{&if_mlx5, OPENS, "failed with error code",
	 "mlx5_(?:init_one|load_one|pci_init) failed with error code -" DEC(errnum),
	 .words_before = 1, FAILED(KERNEL_PROBE),
	 FROM("probe_one", "mlx5_core 0000:5e:00.0: probe_one:1900:(pid 7): mlx5_init_one failed "
	 "with error code -110")},
	{&if_mlx5, OPENS, "probe", "probe (?:of " DEVICE "|with driver \\w++) failed with error -"
	 DEC(errnum), FAILED(KERNEL_PROBE),
	 FROM("call_driver_probe", "mlx5_core: probe of 0000:5e:00.0 failed with error -22")},

	/* Modules that do not load. */
	{&kernel, OPENS, "symbol", "(?:mlx[45]_\\w++|ib_\\w++): Unknown symbol", .words_before = 2,
	 SYMPTOM(MODULE_MISMATCH),
	 FROM("simplify_symbols", "mlx5_ib: Unknown symbol ib_register_device (err -22)")},
	{&kernel, OPENS, "disagrees about version", "(?:mlx[45]_\\w++|ib_\\w++): disagrees",
	 .words_before = 1, SYMPTOM(MODULE_MISMATCH),
	 FROM("check_version", "mlx5_ib: disagrees about version of symbol ib_umem_get")},
	{&kernel, OPENS, "symbol", "nv\\w*peer_?mem: Unknown symbol", .words_before = 2,
	 SYMPTOM(NO_PEER_MEMORY),
	 FROM("simplify_symbols",
	 "nvidia_peermem: Unknown symbol ib_register_peer_memory_client (err -2)")},
	{&modprobe, OPENS, "could not insert", "could not insert 'nv\\w*peer_?mem",
	 SYMPTOM(NO_PEER_MEMORY),
	 FROM("insmod", "modprobe: ERROR: could not insert 'nvidia_peermem': Invalid argument")},
	{&modprobe, OPENS, "could not insert", "could not insert '(?:mlx[45]_|ib_)",
	 SYMPTOM(MODULE_MISMATCH),
	 FROM("insmod", "modprobe: ERROR: could not insert 'mlx5_ib': Invalid argument")},
	{&modprobe, OPENS, "fatal: module", "FATAL: Module (?:mlx5_\\w++|ib_uverbs) not found",
	 SYMPTOM(MODULE_MISMATCH),
	 FROM("insmod",
	 "modprobe: FATAL: Module mlx5_ib not found in directory /lib/modules/6.8.0")},
	{NULL},
};
/* clang-format on */
