/* SPDX-License-Identifier: BSD-3-Clause */

/* Failures to set up verbs: finding the device, registering memory, creating and connecting queues.
 */

#include "patterns.h"

static const struct printer anyone = {"an application", FINDING_EVENT,
				      .flags = PRINTER_NAMES_PROCESS};
static const struct printer verbs = {"libibverbs", FINDING_EVENT};
static const struct printer nccl = {"NCCL", FINDING_EVENT, .flags = PRINTER_NAMES_PROCESS};
static const struct printer ucx = {"UCX", FINDING_EVENT, .flags = PRINTER_NAMES_PROCESS};
static const struct printer open_mpi = {"Open MPI", FINDING_EVENT};
static const struct printer nvshmem = {"NVSHMEM", FINDING_EVENT};
static const struct printer perftest = {"perftest", FINDING_EVENT};

/* UCX and NCCL try calls that may fail, and say so only in their debugging output. */
static bool
is_no_trial(struct scanner *scanner, UTIL_UNUSED struct finding *draft)
{
	const char *line = scanner->start;

	while (line > scanner->start - LOOK_BEHIND && line[-1] != '\n' && line[-1] != '\0')
		line--;
	for (; line < scanner->start; line++)
		if (starts(line, "NCCL INFO") ||
		    (starts(line, "UCX ") && (starts(skip_spaces(line + 3), "DEBUG") ||
					      starts(skip_spaces(line + 3), "TRACE"))))
			return false;
	return true;
}

/* NAME(ARGUMENTS) ... failed, or "Failed to NAME". A format string has no reason after it. */
#define CALL(names) \
	"(?:" names ")\\w*+" OPT( \
		"\\([^)]{0,240}+\\):?") "[^\\n:;{%]{0,80}? " \
					"(?:failed|error|returned)(?![^\\n]{0,40}%[msd])" OPT( \
						" with " DEC(errnum) "\\b")
#define NCCL_QP \
	OPT("(?=[^\\n]{0,60}? on dev " TEXT(ibdev, NAME) ":" OPT( \
		"[^\\f\\x01]{0,120}? local GID " TEXT(address, ADDRESS) ", remote GID " TEXT( \
			peer_address, ADDRESS)) ")")
#define HOSTS \
	"Local host: " TEXT(host, NAME) " Local device: " TEXT(ibdev, NAME) " Peer host: " TEXT( \
		peer, NAME)
#define LOCAL_HOST OPT("(?=[^\\x01]{0,420}?Local host: " TEXT(host, NAME) ")")

/* clang-format off */
const struct pattern verbs_patterns[] = {
	/* NVSHMEM puts what a call returned before its name. */
	{&nvshmem, OPENS, "non-zero status:", "non-zero status: (?=[1-9]\\d)" DEC(errnum)
	 " ibv_modify_qp failed", FAILED(CONNECT),
	 FROM("ep_connect", "ibrc.cpp:420: non-zero status: 110 ibv_modify_qp failed")},

	/* A call by its name, in any program. Its errno decides the symptom. */
	{&anyone, OPENS, "ibv_reg_dmabuf", CALL("ibv_reg"), is_no_trial, SYMPTOM(NO_PEER_MEMORY),
	 FROM("wrap_ibv_reg_dmabuf_mr",
	 "NCCL WARN Call to ibv_reg_dmabuf_mr failed with error Operation not supported")},
	{&anyone, OPENS, "ibv_", CALL("ibv_(?:exp_)?reg_mr"), is_no_trial, FAILED(REGISTER),
	 FROM("uct_ib_reg_mr",
	 "UCX  ERROR ibv_reg_mr(address=0x7f00, length=4096, access=0xf) failed: Bad address")},
	{&anyone, OPENS, "mlx5dv_", CALL("mlx5dv_devx_umem_reg"), is_no_trial, FAILED(REGISTER),
	 FROM("uct_ib_mlx5_md_buf_alloc",
	 "UCX  ERROR mlx5dv_devx_umem_reg() failed: Cannot allocate memory")},
	{&anyone, OPENS, "ibv_create_ah", "(?=[^)]{0,120}?dgid=" TEXT(peer_address, ADDRESS) ")?"
	 CALL("ibv_create_ah"), is_no_trial, FAILED(CONNECT),
	 FROM("uct_ib_device_create_ah", "UCX  ERROR ibv_create_ah(dlid=49152 sl=0 port=1 "
	 "dgid=::ffff:192.0.2.8 sgid_index=3) for UD on mlx5_0 failed: Connection timed out")},
	{&anyone, OPENS, "ibv_", CALL("ibv_(?:exp_)?(?:create_(?:cq|qp|srq|wq|comp)|alloc_pd)"),
	 is_no_trial, FAILED(CREATE),
	 FROM("uct_ib_verbs_create_cq",
	 "UCX  ERROR ibv_create_cq(cqe=256) failed: Cannot allocate memory")},
	{&anyone, OPENS, "mlx5dv_", CALL("mlx5dv_create_(?:qp|cq)"), is_no_trial, FAILED(CREATE),
	 FROM("uct_dc_mlx5_iface_create_dci",
	 "UCX  ERROR mlx5dv_create_qp(mlx5_0:1, DCI): failed: Invalid argument")},
	{&anyone, OPENS, "mlx5dv_devx_alloc_uar", CALL("mlx5dv"), is_no_trial, SYMPTOM(NO_UAR),
	 FROM("uct_ib_mlx5_devx_alloc_uar", "UCX  ERROR mlx5dv_devx_alloc_uar(device=mlx5_0, "
	 "flags=0x0) failed: Cannot allocate memory")},
	{&anyone, OPENS, "ibv_modify_qp", CALL("ibv_modify_qp") NCCL_QP, is_no_trial,
	 FAILED(CONNECT),
	 FROM("wrap_ibv_modify_qp", "NCCL WARN Call to ibv_modify_qp failed with 101 Network is "
	 "unreachable, on dev mlx5_1:1, curr state INIT, next state RTR")},
	{&anyone, OPENS, "ibv_", CALL("ibv_open_device"), is_no_trial, FAILED(OPEN),
	 FROM("uct_ib_verbs_md_open",
	 "UCX  ERROR ibv_open_device(mlx5_0) failed: Permission denied")},
	{&anyone, OPENS, "ibv_query_gid", CALL("ibv_query_gid"), is_no_trial, SYMPTOM(BAD_GID),
	 FROM("uct_ib_device_query_gid_info",
	 "UCX  ERROR ibv_query_gid(dev=mlx5_0 port=1 index=7) failed: No data available")},
	{&anyone, OPENS, "ibv_get_device_list", CALL("ibv_get"), is_no_trial,
	 SYMPTOM(NO_RDMA_DEVICE),
	 FROM("wrap_ibv_get_device_list", "NCCL WARN Call to ibv_get_device_list failed")},
	{&anyone, OPENS, "rdma_", "rdma_(?:resolve_(?:addr|route)|connect|bind_addr)"
	 OPT("\\([^)]{0,100}+\\)") "(?: failed| error|:(?= [A-Z]))", is_no_trial, FAILED(CONNECT),
	 FROM("rping_bind_client", "rdma_resolve_addr: No such device")},
	{&anyone, OPENS, "rdma_cm_event_",
	 "(?-i)RDMA_CM_EVENT_(?:ADDR_ERROR|ROUTE_ERROR|UNREACHABLE)\\b(?!:\\h*+\\n)", is_no_trial,
	 SYMPTOM(CONNECT_TIMEOUT),
	 FROM("rping_cma_event_handler", "cma event RDMA_CM_EVENT_ADDR_ERROR, error -110")},
	{&anyone, OPENS, "rdma_cm_event_rejected", "(?-i)RDMA_CM_EVENT_REJECTED\\b(?!:\\h*+\\n)",
	 is_no_trial, SYMPTOM(CONNECT_REFUSED),
	 FROM("rping_cma_event_handler", "cma event RDMA_CM_EVENT_REJECTED, error 8")},

	/* rdma-core. */
	{&verbs, OPENS, "rlimit_memlock is", "RLIMIT_MEMLOCK is \\d++ bytes", SYMPTOM(MEMLOCK_LOW),
	 FROM("check_memlock_limit", "libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.")},
	{&verbs, OPENS, "userspace device-specific driver found", SYMPTOM(NO_LIBRARY),
	 FROM("ibverbs_get_device_list", "libibverbs: Warning: no userspace device-specific driver "
	 "found for /sys/class/infiniband_verbs/uverbs0")},
	{&verbs, OPENS, "couldn't load driver", "couldn't load driver '\\S*?mlx5",
	 SYMPTOM(NO_LIBRARY),
	 FROM("load_driver", "libibverbs: Warning: couldn't load driver 'libmlx5-rdmav34.so'.")},
	{&verbs, OPENS, "does not support the kernel abi", SYMPTOM(NO_LIBRARY),
	 FROM("match_device", "libibverbs: Warning: Driver mlx5 does not support the kernel ABI of "
	 "2 (supports 1 to 1)")},
	{&verbs, OPENS, "failed to get ib devices list", SYMPTOM(NO_RDMA_DEVICE),
	 FROM("main", "Failed to get IB devices list: Function not implemented")},
	{&verbs, OPENS, "devices found", "No IB devices found", .words_before = 2,
	 SYMPTOM(NO_RDMA_DEVICE), FROM("main", "No IB devices found")},

	/* NCCL. */
	{&nccl, OPENS, "net/ib : no device found", SYMPTOM(NO_RDMA_DEVICE),
	 FROM("ncclIbInitDevices", "NCCL INFO NET/IB : No device found.")},
	{&nccl, OPENS, "failed to open libibverbs", SYMPTOM(NO_LIBRARY),
	 FROM("buildIbvSymbols", "NCCL INFO Failed to open libibverbs.so[.1]")},
	{&nccl, OPENS, "net/ib : unable to open device", "NET/IB : Unable to open device "
	 TEXT(ibdev, NAME), FAILED(OPEN),
	 FROM("ncclIbInitDevices", "NCCL WARN NET/IB : Unable to open device mlx5_4")},
	{&nccl, OPENS, "nics of only one link type", SYMPTOM(MIXED_LINK_LAYERS),
	 FROM("ncclIbConnect", "NCCL WARN NET/IB : Remote IB device is incompatible with the local "
	 "[0]mlx5_0:1/RoCE. Try selecting NICs of only one link type")},
	{&nccl, OPENS, "interface found", "no (?:IP|socket) interface found", .words_before = 2,
	 SYMPTOM(NO_INTERFACE),
	 FROM("bootstrapNetInit", "NCCL WARN Bootstrap : no socket interface found")},
	{&nccl, OPENS, "gid table changed", SYMPTOM(GID_CHANGED),
	 FROM("ncclIbAsyncThreadMain", "NCCL WARN NET/IB : mlx5_0:1 GID table changed")},
	{&nccl, OPENS, "peermem is not supported", SYMPTOM(NO_PEER_MEMORY),
	 FROM("ncclGinIbGdrGpuSupport", "NCCL WARN Unable to use GIN: Peermem is not supported, "
	 "and device 0 does not support DMA-BUF.")},

	/* UCX. */
	{&ucx, OPENS, "please set max locked memory", NULL, is_no_trial, SYMPTOM(MEMLOCK_LOW),
	 FROM("uct_ib_memlock_limit_msg",
	 "Please set max locked memory (ulimit -l) to 'unlimited' (current: 64 kbytes)")},
	{&ucx, OPENS, "failed to create",
	 "failed to create (?:RC|UD|DC\\w?) QP\\b(?:[^:\\n]|:\\d){0,200}+", is_no_trial,
	 FAILED(CREATE),
	 FROM("uct_ib_iface_create_qp", "UCX  ERROR iface=0x55aa: failed to create UD QP TX wr:256 "
	 "sge:6 inl:64 resp:0 RX wr:4096 sge:1 resp:0: Operation not supported")},
	{&ucx, OPENS, "error connecting qp", "error connecting QP", FAILED(CONNECT),
	 FROM("uct_rc_iface_qp_connect", "UCX  ERROR error connecting QP: Connection timed out")},
	{&ucx, OPENS, "error modifying qp to rt", FAILED(CONNECT),
	 FROM("uct_rc_iface_qp_connect", "UCX  ERROR error modifying QP to RTR: Invalid argument")},
	{&ucx, OPENS, "invalid gid[", "invalid gid\\[\\d++\\] on " TEXT(ibdev, NAME),
	 SYMPTOM(BAD_GID),
	 FROM("uct_ib_device_query_gid", "UCX  ERROR invalid gid[5] on mlx5_0:1")},
	{&ucx, OPENS, "failed to register address", "failed to register address \\S++ "
	 "\\(?(?:mem_type bit 0x2|cuda|rocm)[^\\n]{0,60}? on md\\[\\d++\\]=(?=mlx)", is_no_trial,
	 SYMPTOM(NO_PEER_MEMORY),
	 FROM("ucp_memh_register", "UCX  ERROR failed to register address 0x7f00 (cuda) length "
	 "4096 on md[4]=mlx5_0: Input/output error")},
	{&ucx, OPENS, "network device", "network devices? '(?=mlx)[^\\n]{0,200}? not available",
	 SYMPTOM(NO_RDMA_DEVICE),
	 FROM("ucp_report_unavailable", "UCX  WARN  network device 'mlx5_0:1' is not available, "
	 "please use one or more of: 'eth0'(tcp)")},
	{&ucx, OPENS, "unhandled timeout error", SYMPTOM(RETRY_EXCEEDED),
	 FROM("uct_ud_ep_deferred_timeout_handler",
	 "Fatal: UD endpoint 0x55aa to <no debug data>: unhandled timeout error")},

	/* Open MPI, mostly in its help texts. */
	{&open_mpi, OPENS, "infiniband retry count between", "InfiniBand retry count"
	 OPT("(?=[^\\x01]*?" HOSTS ")"), SYMPTOM(RETRY_EXCEEDED),
	 FROM("handle_wc",
	 "The InfiniBand retry count between two MPI processes has been exceeded.")},
	{&open_mpi, OPENS, "retry count on a", "retry count on a (?:per-peer|shared)"
	 OPT("(?=[^\\x01]*?" HOSTS ")"), MEANS(RNR_EXCEEDED),
	 FROM("handle_wc", "The OpenFabrics \"receiver not ready\" retry count on a per-peer "
	 "connection has been exceeded.")},
	{&open_mpi, OPENS, "error creating qp errno says", FAILED(CREATE),
	 FROM("qp_create_one", "error creating qp errno says Cannot allocate memory")},
	{&open_mpi, OPENS, "allocate some locked memory", "allocate some locked memory" LOCAL_HOST,
	 SYMPTOM(MEMLOCK_LOW),
	 FROM("mca_btl_openib_show_init_error", "The OpenFabrics (openib) BTL failed to initialize "
	 "while trying to allocate some locked memory.")},
	{&open_mpi, OPENS, "create an internal queue", "create an internal queue"
	 OPT("[^\\x01]{0,600}?\\(errno=" DEC(errnum)), FAILED(CREATE),
	 FROM("mca_btl_openib_show_init_error", "The OpenFabrics (openib) BTL failed to initialize "
	 "while trying to create an internal queue.")},
	{&open_mpi, OPENS, "allow registering part of your", SYMPTOM(MEMLOCK_LOW),
	 FROM("calculate_max_reg", "WARNING: It appears that your OpenFabrics subsystem is "
	 "configured to only allow registering part of your physical memory.")},
	{&open_mpi, OPENS, "active ports detected", "no active ports detected" LOCAL_HOST,
	 .words_before = 1, SYMPTOM(NO_ACTIVE_PORT),
	 FROM("btl_openib_component_init",
	 "but there are no active ports detected (or Open MPI was unable to use them).")},
	{&open_mpi, OPENS, "error initializing an openfabrics", "error initializing an OpenFabrics"
	 LOCAL_HOST, SYMPTOM(NO_CONNECTION_METHOD),
	 FROM("init_one_device",
	 "WARNING: There was an error initializing an OpenFabrics device.")},
	{&open_mpi, OPENS, "openfabrics connection schemes reported",
	 "OpenFabrics connection schemes" LOCAL_HOST, SYMPTOM(NO_CONNECTION_METHOD),
	 FROM("opal_btl_openib_connect_base_select_for_local_port", "No OpenFabrics connection "
	 "schemes reported that they were able to be used on a specific port.")},
	{&open_mpi, OPENS, "different openfabrics transport types", SYMPTOM(MIXED_LINK_LAYERS),
	 FROM("mca_btl_openib_tune_endpoint", "Open MPI detected two different OpenFabrics "
	 "transport types in the same Infiniband network.")},

	/* NVSHMEM. */
	{&nvshmem, OPENS, "neither nv_peer_mem", SYMPTOM(NO_PEER_MEMORY),
	 FROM("nvshmemt_init", "ibgda.cpp:nvshmemt_init:4000: neither nv_peer_mem, or "
	 "nvidia_peermem detected. Skipping transport.")},
	{&nvshmem, OPENS, "mem registration failed", FAILED(REGISTER_GPU),
	 FROM("nvshmemt_ib_common_reg_mem_handle",
	 "non-zero status: 2 mem registration failed. Reason: Bad address")},
	{&nvshmem, OPENS, "get_device_list failed", SYMPTOM(NO_RDMA_DEVICE),
	 FROM("nvshmemt_init", "ibrc.cpp:1500: NULL value get_device_list failed")},
	{&nvshmem, OPENS, "cudahostregister with iomemory failed", SYMPTOM(NO_GPU_DOORBELL),
	 FROM("ibgda_nic_mem_gpu_map", "WARN: cudaHostRegister with IoMemory failed with "
	 "error=800. We may need to use a fallback path.")},

	/* perftest, and the many programs that copy rdma-core's examples. */
	{&perftest, OPENS, "couldn't", "Couldn't (?:allocate|register) MR\\b", FAILED(REGISTER),
	 FROM("register_memory_region", "Couldn't allocate MR with error=14")},
	{&perftest, OPENS, "failed to", "Failed to (?:create|register) (?:MR|memory region)\\b",
	 FAILED(REGISTER), FROM("ctx_init", "Failed to create MR")},
	{&perftest, OPENS, "failed to register memory 0x", FAILED(REGISTER),
	 FROM("RdmaContext::registerMemoryRegion",
	 "Failed to register memory 0x7f00: Bad address [14]")},
	{&perftest, OPENS, "couldn't",
	 "Couldn't (?:create (?:a receiver )?(?:CQ|QP|SRQ)|allocate PD)\\b", FAILED(CREATE),
	 FROM("create_reg_cqs", "Couldn't create CQ")},
	{&perftest, OPENS, "create", "(?:Failed|Unable) to create (?:QP|CQ)s?\\b", is_no_trial,
	 .words_before = 2, FAILED(CREATE), FROM("create_reg_qp_main", "Unable to create QP.")},
	{&perftest, OPENS, "failed to", "Failed to modify (?:\\w\\w )?QP to INIT" OPT(" on "
	 TEXT(ibdev, NAME)), SYMPTOM(QP_PORT_REJECTED),
	 FROM("ctx_modify_qp_to_init", "Failed to modify QP to INIT, ret=22")},
	{&perftest, OPENS, "failed to",
	 "Failed to (?:modify (?:\\w\\w )?QP \\d*+ to RT[RS]|create AH)\\b", FAILED(CONNECT),
	 FROM("ctx_connect", "Failed to modify QP 310 to RTR")},
	{&perftest, OPENS, "couldn't get context for", FAILED(OPEN),
	 FROM("ctx_open_device", " Couldn't get context for the device")},
	{&perftest, OPENS, "couldn't connect to", "Couldn't connect to \\S+:18515\\b",
	 SYMPTOM(CONNECT_REFUSED),
	 FROM("ethernet_client_connect", "Couldn't connect to 192.0.2.8:18515")},
	{&perftest, OPENS, "did not detect devices", SYMPTOM(NO_RDMA_DEVICE),
	 FROM("ctx_find_dev", " Did not detect devices")},
	{&perftest, OPENS, "not found", "IB device " NAME " not found", .words_before = 3,
	 SYMPTOM(NO_RDMA_DEVICE), FROM("ctx_find_dev", "IB device mlx5_9 not found")},
	{&perftest, OPENS, "port number", "Port number \\d++ state is (?:Down|Init|Armed)",
	 SYMPTOM(NO_ACTIVE_PORT), FROM("set_link_layer", " Port number 1 state is Down")},
	{&perftest, OPENS, "dma-buf is not supported on this gpu", SYMPTOM(NO_PEER_MEMORY),
	 FROM("cuda_memory_init", "DMA-BUF is not supported on this GPU")},
	{NULL},
};
/* clang-format on */
