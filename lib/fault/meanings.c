/* SPDX-License-Identifier: BSD-3-Clause */

/* What queue errors mean, where to look and what to check. */

#include <infiniband/verbs.h>

#include "fault_private.h"

static const struct fault_meaning by_cause[FAULT_CAUSE_COUNT] = {
	[FAULT_CAUSE_UNKNOWN] =
		{"the queue failed, and the source does not show why", LOOK_UNKNOWN,
		 "the first error completion on this queue, and the peer's log at the same time"},
	[FAULT_CAUSE_LOCAL_LENGTH] = {"a message did not fit its buffers or the queue's limits",
				      LOOK_HOST,
				      "the sizes of receive buffers against what the peer sends, "
				      "and of sends against the MTU and the largest message"},
	[FAULT_CAUSE_LOCAL_QP_OP] =
		{"the device found a work request malformed, or wrong for this queue", LOOK_HOST,
		 "the request's opcode, segment count and size, and whether two threads write this "
		 "queue without a lock"},
	[FAULT_CAUSE_LOCAL_PROTECTION] =
		{"a work request named local memory that its key does not cover", LOOK_HOST,
		 "that the buffer is registered, in this protection domain, with the needed "
		 "access, and was not deregistered or invalidated; with GPU memory, PCIe ACS; "
		 "IOMMU faults in the kernel log"},
	[FAULT_CAUSE_LOCAL_ACCESS] =
		{"the peer asked for an access to this host's memory that is not allowed",
		 LOOK_BOTH,
		 "the key, address and length that the peer used, and the remote access flags of "
		 "the region and the QP here"},
	[FAULT_CAUSE_FLUSHED] = {"the request was discarded because its queue had already stopped; "
				 "this is a consequence, not the fault",
				 "an earlier error",
				 "the first error on this queue, here or on the peer; flushes "
				 "alone are normal when a connection is closed"},
	[FAULT_CAUSE_MW_BIND] = {"binding a memory window or changing a memory key failed",
				 LOOK_HOST,
				 "the page count against the key's capacity, the alignment, the "
				 "access flags, and whether the key was still valid"},
	[FAULT_CAUSE_BAD_RESPONSE] =
		{"the peer answered with a packet that does not fit the request", LOOK_PEER,
		 "that both ends agree on the path MTU, and that the peer's QP was not reused for "
		 "another connection"},
	[FAULT_CAUSE_REMOTE_INVALID_REQUEST] =
		{"the peer rejected the request as invalid", LOOK_PEER,
		 "that its receive buffers are large enough, that its QP allows this operation, "
		 "and its limit on outstanding reads and atomics"},
	[FAULT_CAUSE_REMOTE_ACCESS] =
		{"the peer refused access to its memory", LOOK_PEER,
		 "the remote key, address and length in the request, the region's remote access "
		 "flags, and whether the peer had deregistered it or was exiting"},
	[FAULT_CAUSE_REMOTE_OP] =
		{"the peer could not carry out a valid request, because of an error of its own",
		 LOOK_PEER,
		 "the peer's log for a local error at the same time, most often a bad receive "
		 "buffer"},
	[FAULT_CAUSE_REMOTE_ABORT] = {"the operation was abandoned before it was complete",
				      LOOK_PEER,
				      "whether the sender failed or timed out in mid-message; with "
				      "on-demand paging, page faults on this host"},
	[FAULT_CAUSE_RETRY_EXCEEDED] =
		{"the peer never acknowledged the request, and the retries are used up",
		 "the peer, then the fabric",
		 "first whether the peer's process had exited or its QP had failed; then links, "
		 "routes, GID index, MTU and flow control on the path, and the QP's timeout"},
	[FAULT_CAUSE_RNR_RETRY_EXCEEDED] =
		{"the peer had no receive buffer posted, and the retries are used up", LOOK_PEER,
		 "that the peer posts receives before they are needed, its out_of_buffer counter, "
		 "and rnr_retry and min_rnr_timer"},
	[FAULT_CAUSE_INVALID_QP] = {"a packet or a doorbell named a QP that does not exist, or "
				    "cannot be used that way",
				    LOOK_BOTH,
				    "that both ends use the right QP numbers and type, and that "
				    "neither destroyed its QP early"},
	[FAULT_CAUSE_KEY_VIOLATION] =
		{"an initiator tried to connect to this DC target with the wrong access key",
		 LOOK_PEER,
		 "the DC key that initiators use, and processes left over from an earlier job"},
	[FAULT_CAUSE_CQ_OVERRUN] =
		{"a completion queue was full, so it and its queues have stopped", LOOK_HOST,
		 "that the CQ holds as many entries as all its queues can have outstanding, and "
		 "that it is polled"},
	[FAULT_CAUSE_QUEUE_FATAL] =
		{"the queue has stopped on an error; this source carries no syndrome", LOOK_HOST,
		 "the first error completion on this queue, its CQ for an overrun, and the "
		 "firmware's health"},
};

static const struct {
	uint8_t cause;
	uint8_t side;
	struct fault_meaning meaning;
} by_side[] = {
	{FAULT_CAUSE_LOCAL_LENGTH,
	 FAULT_SIDE_REQUESTER,
	 {"a send request has a length that the queue cannot take", LOOK_HOST,
	  "its length against the MTU and the largest message; on Ethernet, whether the device "
	  "needs headers inlined"}},
	{FAULT_CAUSE_LOCAL_LENGTH,
	 FAULT_SIDE_RESPONDER,
	 {"a message arrived that is larger than the receive buffer", LOOK_BOTH,
	  "the size of the receive buffers here against what the peer sends; on Ethernet, the MTU "
	  "at both ends"}},
	{FAULT_CAUSE_LOCAL_PROTECTION,
	 FAULT_SIDE_RESPONDER,
	 {"a receive buffer lies in memory that its key does not cover", LOOK_HOST,
	  "that the buffer is registered for local writes, in this protection domain, and was not "
	  "deregistered while posted; with GPU memory, PCIe ACS; IOMMU faults in the kernel log"}},
	{FAULT_CAUSE_REMOTE_INVALID_REQUEST,
	 FAULT_SIDE_RESPONDER,
	 {"this host rejected a request from the peer as invalid", LOOK_BOTH,
	  "that receive buffers here are large enough, that the QP allows the operation, and "
	  "max_dest_rd_atomic against the peer's max_rd_atomic"}},
	{FAULT_CAUSE_REMOTE_INVALID_REQUEST,
	 FAULT_SIDE_UNKNOWN,
	 {"the receiving end rejected a request as invalid", "the receiving end",
	  "that its receive buffers are large enough, that its QP allows this operation, and its "
	  "limit on outstanding reads and atomics"}},
	{FAULT_CAUSE_REMOTE_ACCESS,
	 FAULT_SIDE_UNKNOWN,
	 {"the receiving end refused access to its memory", "the receiving end",
	  "the key, address and length in the request, the region's remote access flags, and "
	  "whether it was deregistered while in use"}},
	{FAULT_CAUSE_REMOTE_ACCESS,
	 FAULT_SIDE_RESPONDER,
	 {"this host refused the peer access to its memory", LOOK_BOTH,
	  "the key, address and length that the peer used, the region's remote access flags, and "
	  "whether it was deregistered while in use"}},
};

static const struct fault_meaning cq_access = {
	"the device could not write to a completion queue's memory", LOOK_HOST,
	"that the CQ's buffer is still mapped, and IOMMU faults in the kernel log"};

static const struct fault_meaning migration_failed = {
	"the QP could not move to its alternate path", LOOK_FABRIC,
	"that the alternate path is loaded at both ends and that its links are up"};

static const struct fault_meaning found_in_error = {
	"the queue was found in an error state, which does not show why", "the queue's owner",
	"its log for the first error completion; programs also set this state on purpose when they "
	"disconnect"};

static const struct fault_meaning general_error = {
	"the driver or the device reported an error that has no more exact status", LOOK_HOST,
	"the kernel log and the firmware's health at the same time"};

const struct fault_meaning *
fault_cause_meaning(unsigned int cause, unsigned int side)
{
	for (size_t i = 0; i < UTIL_DIM(by_side); i++)
		if (by_side[i].cause == cause && by_side[i].side == side)
			return &by_side[i].meaning;
	return &by_cause[cause < FAULT_CAUSE_COUNT ? cause : FAULT_CAUSE_UNKNOWN];
}

const struct fault_meaning *
fault_error_meaning(const struct fault_error *error)
{
	bool vague = error->cause == FAULT_CAUSE_UNKNOWN || error->cause == FAULT_CAUSE_QUEUE_FATAL;

	if (error->vendor == FAULT_VENDOR_GAUDI && (error->present & FAULT_HAS_SYNDROME)) {
		const struct fault_meaning *meaning = fault_gaudi_meaning(error->syndrome);

		if (meaning != NULL)
			return meaning;
	}
	if (vague && error->source == FAULT_SOURCE_QP_SCAN)
		return &found_in_error;
	if (error->cause == FAULT_CAUSE_QUEUE_FATAL && error->queue_type == FAULT_QUEUE_CQ)
		return &cq_access;
	if (vague && (error->present & FAULT_HAS_EVENT_TYPE) &&
	    error->event_type == PRM_EVENT_PATH_MIGRATION_FAILED)
		return &migration_failed;
	if (vague && (error->present & FAULT_HAS_WC_STATUS) &&
	    (error->wc_status == IBV_WC_GENERAL_ERR || error->wc_status == IBV_WC_FATAL_ERR))
		return &general_error;
	return fault_cause_meaning(error->cause, error->side);
}

#define MLX5 FAULT_VENDOR_MLX5
#define OBSERVED "unknown", "only observed, in public bug reports, with this status"

static const struct fault_vendor_syndrome vendor_syndromes[] = {
	{MLX5, 0x01, 0x68, 0x60, "a required L2 header was not inlined",
	 "a kernel maintainer, on one case"},
	{MLX5, 0x02, 0x68, 0x01, "the WQE had been overwritten", "a vendor's patch, on one case"},
	{MLX5, 0x02, 0x68, 0x86, "a UMR's translation list had an unaligned size",
	 "a vendor's patch, on one case"},
	{MLX5, 0x02, 0x9f, FAULT_ANY, OBSERVED},
	{MLX5, 0x04, 0x30, FAULT_ANY, OBSERVED},
	{MLX5, 0x04, 0x32, FAULT_ANY, "a bad key context, or the wrong protection domain",
	 "a vendor's engineer in 2010, and a vendor's patch in 2025"},
	{MLX5, 0x04, 0x51, FAULT_ANY, OBSERVED},
	{MLX5, 0x04, 0x52, 0x93, "the memory key had been freed or invalidated",
	 "a vendor's engineer, on the linux-rdma list in 2017"},
	{MLX5, 0x04, 0x53, FAULT_ANY, OBSERVED},
	{MLX5, 0x04, 0x56, FAULT_ANY, OBSERVED},
	{MLX5, 0x05, 0xf4, FAULT_ANY, OBSERVED},
	{MLX5, 0x05, 0xf5, FAULT_ANY, "software had put the queue in the error state",
	 "a comment in FreeBSD's driver"},
	{MLX5, 0x05, 0xf9, FAULT_ANY, OBSERVED},
	{MLX5, 0x06, 0x78, 0x0f, "a UMR had more translation entries than the key holds",
	 "a vendor's engineer, on the linux-rdma list in 2017"},
	{MLX5, 0x12, 0x8a, FAULT_ANY, OBSERVED},
	{MLX5, 0x13, 0x88, FAULT_ANY, OBSERVED},
	{MLX5, 0x14, 0x89, FAULT_ANY, OBSERVED},
	{MLX5, 0x15, 0x81, FAULT_ANY, "transport timeout, with the retries used up",
	 "second hand, and seen very often"},
	{MLX5, 0x15, 0x83, FAULT_ANY, OBSERVED},
	{MLX5, 0x16, 0x87, FAULT_ANY, OBSERVED},
	{MLX5, 0x22, 0x93, FAULT_ANY, "an on-demand paging fault on the responder",
	 "named in rdma-core's source"},
	{MLX5, 0x22, 0x99, FAULT_ANY, "a packet sequence number error on the responder",
	 "named in UCX's source"},
	{FAULT_VENDOR_MLX4, 0x02, 0x6f, FAULT_ANY, OBSERVED},
};

const struct fault_vendor_syndrome *
fault_vendor_syndrome_at(size_t index)
{
	return index < UTIL_DIM(vendor_syndromes) ? &vendor_syndromes[index] : NULL;
}

const struct fault_vendor_syndrome *
fault_vendor_syndrome_find(const struct fault_error *error)
{
	if (!(error->present & FAULT_HAS_VENDOR_SYNDROME) || !(error->present & FAULT_HAS_SYNDROME))
		return NULL;
	for (size_t i = 0; i < UTIL_DIM(vendor_syndromes); i++) {
		const struct fault_vendor_syndrome *row = &vendor_syndromes[i];

		if (row->vendor_syndrome != error->vendor_syndrome ||
		    row->vendor != error->vendor || row->syndrome != error->syndrome)
			continue;
		if (row->hw_syndrome == FAULT_ANY || ((error->present & FAULT_HAS_HW_SYNDROME) &&
						      row->hw_syndrome == error->hw_syndrome))
			return row;
	}
	return NULL;
}
