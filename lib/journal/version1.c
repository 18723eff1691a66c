/* SPDX-License-Identifier: BSD-3-Clause */

/* Where a journal of version 1 differs: its header, and records with no monotonic time. */

#include "journal_format.h"

struct header_1 {
	struct journal_identity identity;
	uint64_t closed_ns;
	uint64_t seq;
	struct journal_head heads[JOURNAL_LANES];
	struct journal_sealed_info infos[2];
};

struct record_head_1 {
	uint64_t seq;
	uint64_t time_ns;
	uint64_t ticks;
	uint16_t kind;
	uint16_t flags;
	uint32_t flushes;
};

void
version1_read_header(struct journal *journal)
{
	struct header_1 old;

	memcpy(&old, journal->bytes, sizeof(old));
	*journal->header = (struct journal_header){.closed_ns = old.closed_ns};
	memcpy(journal->header->heads, old.heads, sizeof(old.heads));
	memcpy(journal->header->infos, old.infos, sizeof(old.infos));
}

bool
version1_convert(struct record *record, size_t size, uint64_t tag, uint64_t checksum)
{
	char *bytes = (char *)record;
	struct record_head_1 head;

	memcpy(&head, bytes, sizeof(head));
	if (head.kind == RECORD_QP_ERROR)
		memset(bytes + offsetof(struct record_head_1, flushes), 0, sizeof(head.flushes));
	if ((XXH3_64bits(bytes, size) ^ tag) != checksum)
		return false;
	memmove(bytes + RECORD_HEAD_SIZE, bytes + sizeof(head), sizeof(*record) - RECORD_HEAD_SIZE);
	record->monotonic_ns = head.time_ns;
	record->ticks = head.ticks;
	record->kind = head.kind;
	record->flags = head.flags;
	record->flushes = head.flushes;
	return true;
}
