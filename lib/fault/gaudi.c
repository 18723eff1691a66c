/* SPDX-License-Identifier: BSD-3-Clause */

/* The words of Gaudi's QP error FIFO. */

#include <endian.h>
#include <string.h>

#include "fault_private.h"

#define QPN_MASK 0xffffffU
#define SYNDROME_SHIFT 24
#define SYNDROME_MASK 0x7fU
#define REQUESTER_BIT (1U << 31)

#define CHECK_PEER_QP \
	"the QP number that the peer was given, and whether this QP was destroyed first"
#define CHECK_OWN_QP "that the QP is set up before it is used, and not used after it is destroyed"

/* Two published drivers give 0x45 and 0x46 opposite meanings. These follow the later one. */
static const struct gaudi_syndrome {
	uint8_t syndrome;
	uint8_t cause;
	struct fault_meaning meaning;
} syndromes[] = {
	{0x05,
	 FAULT_CAUSE_INVALID_QP,
	 {"a packet arrived for an invalid QP", LOOK_BOTH, CHECK_PEER_QP}},
	{0x06,
	 FAULT_CAUSE_INVALID_QP,
	 {"a packet arrived for a QP of another transport service", LOOK_BOTH,
	  "that both ends created the same type of QP"}},
	{0x09,
	 FAULT_CAUSE_REMOTE_ACCESS,
	 {"a packet arrived with a remote key that failed the check", LOOK_PEER,
	  "the key that the peer uses against the one set here"}},
	{0x40,
	 FAULT_CAUSE_RETRY_EXCEEDED,
	 {"no acknowledgement came in time, and the retries are used up",
	  "the peer, then the fabric",
	  "whether the peer is still running; then the links on the path"}},
	{0x41,
	 FAULT_CAUSE_RETRY_EXCEEDED,
	 {"the peer kept answering with NACKs, and the retries are used up", LOOK_FABRIC,
	  "loss and reordering on the path, and the peer's errors"}},
	{0x42,
	 FAULT_CAUSE_INVALID_QP,
	 {"a doorbell was rung for an invalid QP", LOOK_HOST, CHECK_OWN_QP}},
	{0x43,
	 FAULT_CAUSE_LOCAL_PROTECTION,
	 {"a doorbell failed the security check", LOOK_HOST,
	  "that the QP belongs to the context that rang it"}},
	{0x44,
	 FAULT_CAUSE_INVALID_QP,
	 {"the transmitter was given an invalid QP", LOOK_HOST, CHECK_OWN_QP}},
	{0x45,
	 FAULT_CAUSE_INVALID_QP,
	 {"the responder tried to send an ACK or NACK on an invalid QP", LOOK_HOST, CHECK_OWN_QP}},
	{0x46,
	 FAULT_CAUSE_INVALID_QP,
	 {"an ACK or NACK arrived for an invalid QP", LOOK_BOTH, CHECK_PEER_QP}},
};

static const struct gaudi_syndrome *
find(uint8_t syndrome)
{
	for (size_t i = 0; i < UTIL_DIM(syndromes); i++)
		if (syndromes[i].syndrome == syndrome)
			return &syndromes[i];
	return NULL;
}

const struct fault_meaning *
fault_gaudi_meaning(uint8_t syndrome)
{
	const struct gaudi_syndrome *known = find(syndrome);

	return known != NULL ? &known->meaning : NULL;
}

bool
fault_from_gaudi_syndrome(struct fault_error *error, uint8_t syndrome)
{
	const struct gaudi_syndrome *known = find(syndrome);

	*error = (struct fault_error){
		.present = FAULT_HAS_SYNDROME,
		.source = FAULT_SOURCE_GAUDI,
		.cause = known != NULL ? known->cause : FAULT_CAUSE_UNKNOWN,
		.vendor = FAULT_VENDOR_GAUDI,
		.syndrome = syndrome,
	};
	return true;
}

/* A word has no valid bit, so every one that the indices cover is an error. */
bool
fault_from_gaudi(struct fault_error *error, uint32_t word)
{
	uint32_t stored = htole32(word);

	fault_from_gaudi_syndrome(error, word >> SYNDROME_SHIFT & SYNDROME_MASK);
	error->present |= FAULT_HAS_QPN;
	error->qpn = word & QPN_MASK;
	error->queue_type = FAULT_QUEUE_QP;
	error->side = word & REQUESTER_BIT ? FAULT_SIDE_REQUESTER : FAULT_SIDE_RESPONDER;
	error->raw_length = sizeof(stored);
	memcpy(error->raw, &stored, sizeof(stored));
	return true;
}
