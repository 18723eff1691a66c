/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Messages that have several usual causes. To report one, observe SIGNAL_SYMPTOM with its id as
 * the detail. Each suspect becomes a diagnosis, in this order, with its check as the action.
 */

#ifndef DIAGNOSIS_SYMPTOMS_H
#define DIAGNOSIS_SYMPTOMS_H

#include "diagnosis.h"

#define DIAGNOSIS_MAX_SUSPECTS 4

/* Journals store these, so only ever append. */
enum diagnosis_symptom_id {
	SYMPTOM_RETRY_EXCEEDED,
	SYMPTOM_ACCESS_REFUSED,
	SYMPTOM_REQUEST_REJECTED,
	SYMPTOM_LOCAL_PROTECTION,
	SYMPTOM_PCIE_CORRECTED,
	SYMPTOM_NO_VERBS_DEVICE,
	SYMPTOM_NO_RDMA_DEVICE,
	SYMPTOM_NO_NETDEV,
	SYMPTOM_UNKNOWN_CARD,
	SYMPTOM_NO_LIBRARY,
	SYMPTOM_MODULE_MISMATCH,
	SYMPTOM_OPEN_FAILED,
	SYMPTOM_DENIED,
	SYMPTOM_RAW_QUEUE_REFUSED,
	SYMPTOM_EAL_DENIED,
	SYMPTOM_UNSUPPORTED,
	SYMPTOM_BAD_SETTING,
	SYMPTOM_NOT_ETHERNET,
	SYMPTOM_NO_HUGEPAGES,
	SYMPTOM_NO_DPDK_MEMORY,
	SYMPTOM_NO_UAR,
	SYMPTOM_ANOTHER_PRIMARY,
	SYMPTOM_EMPTY_POOL,
	SYMPTOM_MTU_REFUSED,
	SYMPTOM_FLOW_REFUSED,
	SYMPTOM_PORT_NO_MEMORY,
	SYMPTOM_START_NO_MEMORY,
	SYMPTOM_PORT_UNUSABLE,
	SYMPTOM_MEMLOCK_LOW,
	SYMPTOM_REGISTER_NO_MEMORY,
	SYMPTOM_REGISTER_BAD_ADDRESS,
	SYMPTOM_REGISTER_INVALID,
	SYMPTOM_REGISTER_FAILED,
	SYMPTOM_NO_PEER_MEMORY,
	SYMPTOM_NO_GPU_DOORBELL,
	SYMPTOM_CREATE_NO_MEMORY,
	SYMPTOM_CREATE_INVALID,
	SYMPTOM_CREATE_FAILED,
	SYMPTOM_CONNECT_TIMEOUT,
	SYMPTOM_CONNECT_INVALID,
	SYMPTOM_CONNECT_REFUSED,
	SYMPTOM_BAD_GID,
	SYMPTOM_GID_CHANGED,
	SYMPTOM_MIXED_LINK_LAYERS,
	SYMPTOM_NO_ACTIVE_PORT,
	SYMPTOM_NO_CONNECTION_METHOD,
	SYMPTOM_EXHAUSTED,
	SYMPTOM_DEVICE_IO_ERROR,
	SYMPTOM_COMMAND_UNSUPPORTED,
	SYMPTOM_COMMAND_REFUSED,
	SYMPTOM_NO_PCI_SPACE,
	SYMPTOM_NO_INTERRUPTS,
	SYMPTOM_NO_KERNEL_MEMORY,
	SYMPTOM_FIRMWARE_SLOW,
	SYMPTOM_PROBE_TIMEOUT,
	SYMPTOM_PROBE_FAILED,
	SYMPTOM_RECOVERY_FAILED,
	SYMPTOM_PCIE_DOWNGRADED,
	SYMPTOM_SLOWEST_RATE,
	SYMPTOM_MODULE_LIGHT_ALARM,
	SYMPTOM_MODULE_HEAT_ALARM,
	SYMPTOM_NO_INTERFACE,
	SYMPTOM_MBUF_TOO_SMALL,
	SYMPTOM_GPU_REGISTER_FAILED,
	SYMPTOM_QP_PORT_REJECTED,
	SYMPTOM_COUNT,
};

struct diagnosis_symptom {
	const char *summary; /* what failed, as a sentence with no full stop */
	uint8_t level;
	/* When the first turns out to be the effect of another cause, the rest are dropped. */
	struct diagnosis_suspect {
		uint8_t cause;
		uint8_t confidence;
		/* What settles it. $NETDEV, $DEVICE, $PCI and $PEER are filled in. */
		const char *check;
	} suspects[DIAGNOSIS_MAX_SUSPECTS];
	const char *name; /* its id, in capitals */
	bool sequel; /* it follows many failures, so one that shows its cause takes its place */
};

extern const struct diagnosis_symptom diagnosis_symptoms[SYMPTOM_COUNT];

/* What a program was doing when a call failed. */
enum diagnosis_call {
	CALL_NONE,
	CALL_OPEN,
	CALL_REGISTER,
	CALL_REGISTER_GPU,
	CALL_CREATE,
	CALL_CONNECT,
	CALL_DPDK_PROBE,
	CALL_DPDK_START,
	CALL_KERNEL_PROBE,
};

/* @errnum is 0 if it is not known. */
enum diagnosis_symptom_id diagnosis_call_symptom(enum diagnosis_call call, int errnum);
/* For a firmware command that failed. A value is 0 if not known; with none, it gives SYMPTOM_COUNT.
 */
enum diagnosis_symptom_id diagnosis_command_symptom(unsigned int opcode, unsigned int status,
						    uint32_t syndrome, int errnum);
/*
 * The symptom to observe besides a queue error, or if @error is NULL an event of @signal, where a
 * text is all the evidence there is. Returns SYMPTOM_COUNT if there is none.
 */
enum diagnosis_symptom_id diagnosis_further_causes(enum diagnosis_signal signal,
						   const struct fault_error *error);

#endif /* DIAGNOSIS_SYMPTOMS_H */
