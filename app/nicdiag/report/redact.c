/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Takes packet bytes out of an error's raw data. A byte stays only if it is known to be a
 * descriptor's, so whatever cannot be parsed is left out too.
 */

#include <stdlib.h>
#include <string.h>

#include "prm.h"
#include "report.h"

#define WQE_TSO 0x0e
#define WQE_RDMA_READ 0x10
#define WQE_MULTI_PACKET 0x29
#define WQE_IMMEDIATE_AT 0x0c /* the last word of the control segment is the sender's data */
#define CQE_SCATTER_BYTES 32 /* the device may put a short packet there */

struct raw {
	size_t length;
	uint8_t bytes[FAULT_RAW_SIZE];
	bool kept[FAULT_RAW_SIZE];
};

static void
parse(struct raw *raw, const char *hex)
{
	*raw = (struct raw){.length = MIN(strlen(hex) / 2, FAULT_RAW_SIZE)};
	for (size_t i = 0; i < raw->length; i++)
		raw->bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

static void
keep(struct raw *raw, size_t from, size_t to)
{
	for (size_t i = from; i < MIN(to, raw->length); i++)
		raw->kept[i] = true;
}

/* A data segment is either a pointer, or a length followed by the data itself. */
static void
keep_pointers(struct raw *wqe, size_t at, size_t end)
{
	while (at + PRM_WQE_SEGMENT_BYTES <= MIN(end, wqe->length)) {
		const uint8_t *segment = wqe->bytes + at;
		bool inlined = prm_get(segment, PRM_DATA_INLINE);
		size_t size = inlined ? PRM_DATA_INLINE_AT : PRM_WQE_SEGMENT_BYTES;

		keep(wqe, at, at + size);
		size += inlined ? prm_get(segment, PRM_DATA_BYTE_COUNT) : 0;
		at += roundup(size, PRM_WQE_SEGMENT_BYTES);
	}
}

static void
keep_send_descriptors(struct raw *wqe, const json_t *error)
{
	const uint8_t *ethernet = wqe->bytes + PRM_WQE_SEGMENT_BYTES;
	size_t headers_at = PRM_WQE_SEGMENT_BYTES + PRM_ETH_INLINE_AT;
	size_t headers_end = headers_at + prm_get(ethernet, PRM_ETH_INLINE_SIZE);
	/* The rest of the block is left from earlier requests. */
	size_t end = (size_t)prm_get(wqe->bytes, PRM_WQE_SEGMENTS) * PRM_WQE_SEGMENT_BYTES;
	uint32_t opcode = prm_get(wqe->bytes, PRM_WQE_OPCODE);

	/* A WQE that names another queue has been overwritten, perhaps by a packet. */
	if (prm_get(wqe->bytes, PRM_WQE_QUEUE) != get_number(error, "qpn"))
		return;
	keep(wqe, 0, WQE_IMMEDIATE_AT);
	if (opcode == PRM_WQE_RDMA_WRITE || opcode == WQE_RDMA_READ) {
		keep_pointers(wqe, PRM_WQE_SEGMENT_BYTES, end);
	} else if (text_is(error, "queue_type", fault_queue_name(FAULT_QUEUE_SQ)) &&
		   (opcode == PRM_WQE_SEND || opcode == WQE_TSO || opcode == WQE_MULTI_PACKET)) {
		keep(wqe, PRM_WQE_SEGMENT_BYTES, MIN(headers_at, end));
		keep_pointers(wqe, roundup(headers_end, PRM_WQE_SEGMENT_BYTES), end);
	}
}

/* @key stays valid hex, with zeros. @masked_key tells those from the device's own zeros. */
static void
store(json_t *error, const char *key, const char *masked_key, const struct raw *raw)
{
	char masked[2 * FAULT_RAW_SIZE + 1] = "";
	char zeroed[2 * FAULT_RAW_SIZE + 1] = "";

	for (size_t i = 0; i < raw->length; i++) {
		sprintf(zeroed + 2 * i, "%02x", raw->kept[i] ? raw->bytes[i] : 0);
		sprintf(masked + 2 * i, "%s", raw->kept[i] ? zeroed + 2 * i : "xx");
	}
	if (strcmp(zeroed, get_text(error, key)) == 0)
		return;
	json_object_set_new(error, key, json_string(zeroed));
	json_object_set_new(error, masked_key, json_string(masked));
}

void
report_redact(json_t *error)
{
	struct raw raw;

	parse(&raw, get_text(error, "wqe"));
	if (text_is(error, "side", fault_side_name(FAULT_SIDE_RESPONDER)))
		keep_pointers(&raw, 0, raw.length);
	else
		keep_send_descriptors(&raw, error);
	store(error, "wqe", "wqe_masked", &raw);

	parse(&raw, get_text(error, "raw"));
	if (raw.length == PRM_CQE_BYTES &&
	    !text_is(error, "source", fault_source_name(FAULT_SOURCE_EQE))) {
		keep(&raw, CQE_SCATTER_BYTES, raw.length);
		store(error, "raw", "raw_masked", &raw);
	}
}
