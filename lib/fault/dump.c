/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * net_mlx5's error dump files: one line about the error, then the whole CQ and the whole work
 * queue in hex. Both rings also hold entries from before, old errors among them.
 */

#include <errno.h>
#include <stdlib.h>

#include "fault_private.h"

#define HEADLINE "Unexpected CQE error syndrome "
#define LINE_SIZE 256
#define OFFSET_DIGITS 8
#define ROW_TEXT_LENGTH (OFFSET_DIGITS + 1 + 3 * FAULT_DUMP_ROW_SIZE)

void
fault_dump_start(struct fault_dump *dump, enum fault_queue queue_type, uint32_t queue,
		 uint8_t syndrome, uint16_t wqe_counter, uint32_t cq_ci)
{
	struct fault_error *error = &dump->error;

	*dump = (struct fault_dump){.cq_ci = cq_ci};
	fault_from_syndrome(error, FAULT_VENDOR_MLX5, syndrome);
	error->present |= FAULT_HAS_QPN | FAULT_HAS_WQE_COUNTER;
	error->source = FAULT_SOURCE_NET_MLX5;
	error->side = queue_type == FAULT_QUEUE_SQ ? FAULT_SIDE_REQUESTER : FAULT_SIDE_RESPONDER;
	error->queue_type = queue_type;
	error->qpn = queue;
	error->wqe_counter = wqe_counter;
}

void
fault_dump_ring(struct fault_dump *dump, enum fault_dump_ring ring, uint32_t size)
{
	dump->ring = ring;
	dump->ring_size = size;
	dump->filled = 0;
	/* The line does not say how many segments a receive WQE has, so none can be picked. */
	if (ring == FAULT_DUMP_WQ && dump->error.queue_type != FAULT_QUEUE_SQ)
		dump->done = true;
}

static bool
is_the_error(const struct fault_error *error, const uint8_t *cqe)
{
	bool send = error->queue_type == FAULT_QUEUE_SQ;

	return prm_get(cqe, PRM_CQE_OPCODE) ==
		       (send ? PRM_CQE_REQUESTER_ERROR : PRM_CQE_RESPONDER_ERROR) &&
	       prm_get(cqe, PRM_CQE_SYNDROME) == error->syndrome &&
	       prm_get(cqe, PRM_CQE_WQE_COUNTER) == error->wqe_counter;
}

/* Recovery restarts the WQE counter, so old errors can match too. The newest one is wanted. */
static void
consider(struct fault_dump *dump, struct fault_dump_candidate *best, uint32_t offset,
	 uint32_t stride)
{
	uint32_t entries = MAX(dump->ring_size / stride, 1);
	uint32_t age = (dump->cq_ci - offset / stride) % entries;

	if (best->found && best->age <= age)
		return;
	best->found = true;
	best->age = age;
	memcpy(best->cqe, dump->block, sizeof(best->cqe));
}

static void
adopt(struct fault_dump *dump, const uint8_t *cqe)
{
	struct fault_error line = dump->error;

	fault_from_cqe(&dump->error, cqe);
	dump->error.source = line.source;
	dump->error.queue_type = line.queue_type;
	/* A receive CQE has a flow tag in the place of the queue's number. */
	dump->error.qpn = line.qpn;
}

/*
 * net_mlx5 may pass over a receive error, and name one of the flushes behind it. Each flush takes
 * one WQE and one CQE, which tells that error from the older ones in the ring.
 */
static bool
began_the_flushes(const struct fault_dump *dump, uint32_t offset, uint32_t stride)
{
	uint32_t age = (dump->cq_ci - offset / stride) % MAX(dump->ring_size / stride, 1);
	uint16_t distance = dump->error.wqe_counter - prm_get(dump->block, PRM_CQE_WQE_COUNTER);

	return dump->error.cause == FAULT_CAUSE_FLUSHED &&
	       prm_get(dump->block, PRM_CQE_OPCODE) == PRM_CQE_RESPONDER_ERROR &&
	       prm_get(dump->block, PRM_CQE_SYNDROME) != dump->error.syndrome && distance != 0 &&
	       (age == distance || age == distance + 1U);
}

/* Where cache lines have 128 bytes, 64 bytes of zeros come before each CQE. */
static void
take_cq_block(struct fault_dump *dump, uint32_t offset)
{
	static const uint8_t padding[PRM_CQE_BYTES];
	const struct fault_dump_candidate *best;
	bool was_unpadded = dump->unpadded;
	bool matches;

	if (began_the_flushes(dump, offset, PRM_CQE_BYTES) ||
	    (!dump->unpadded && began_the_flushes(dump, offset, 2 * PRM_CQE_BYTES))) {
		adopt(dump, dump->block);
		memset(dump->best, 0, sizeof(dump->best));
	}
	matches = is_the_error(&dump->error, dump->block);
	if (offset % (2 * PRM_CQE_BYTES) == 0 && memcmp(dump->block, padding, sizeof(padding)) != 0)
		dump->unpadded = true;
	if (matches) {
		consider(dump, &dump->best[false], offset, 2 * PRM_CQE_BYTES);
		consider(dump, &dump->best[true], offset, PRM_CQE_BYTES);
	}
	best = &dump->best[dump->unpadded];
	if (best->found && (matches || was_unpadded != dump->unpadded))
		adopt(dump, best->cqe);
	if (offset + PRM_CQE_BYTES >= dump->ring_size && dump->error.queue_type != FAULT_QUEUE_SQ)
		dump->done = true;
}

static void
take_wq_block(struct fault_dump *dump, uint32_t offset)
{
	struct fault_error *error = &dump->error;
	uint32_t entries = MAX(dump->ring_size / PRM_WQE_BLOCK_BYTES, 1);

	if (offset / PRM_WQE_BLOCK_BYTES != error->wqe_counter % entries)
		return;
	dump->done = true;
	/* The slot may have been used again since. */
	if (prm_get(dump->block, PRM_WQE_INDEX) != error->wqe_counter ||
	    prm_get(dump->block, PRM_WQE_QUEUE) != error->qpn)
		return;
	memcpy(error->wqe, dump->block, PRM_WQE_BLOCK_BYTES);
	error->wqe_length = PRM_WQE_BLOCK_BYTES;
}

void
fault_dump_row(struct fault_dump *dump, uint32_t offset, const uint8_t *row)
{
	uint32_t within = offset % sizeof(dump->block);

	if (dump->done || offset >= dump->ring_size || offset % FAULT_DUMP_ROW_SIZE != 0)
		return;
	if (within == 0 || offset != dump->next_offset)
		dump->filled = 0;
	dump->next_offset = offset + FAULT_DUMP_ROW_SIZE;
	memcpy(dump->block + within, row, FAULT_DUMP_ROW_SIZE);
	dump->filled += FAULT_DUMP_ROW_SIZE;
	if (dump->filled < sizeof(dump->block))
		return;
	if (dump->ring == FAULT_DUMP_CQ)
		take_cq_block(dump, offset - within);
	else
		take_wq_block(dump, offset - within);
}

static bool
number_after(const char *line, const char *label, uint32_t max, uint32_t *value)
{
	const char *text = strstr(line, label);
	unsigned long long parsed;
	char *end;

	if (text == NULL)
		return false;
	text += strlen(label);
	parsed = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
	*value = (uint32_t)parsed;
	return end != text && parsed <= max;
}

static bool
read_headline(struct fault_dump *dump, const char *line)
{
	uint32_t syndrome, queue, wqe_counter, cq_ci;
	bool send = number_after(line, " SQN = ", prm_max(PRM_CQE_QUEUE), &queue);

	if (!(send || number_after(line, " RQN = ", prm_max(PRM_CQE_QUEUE), &queue)) ||
	    !number_after(line, HEADLINE, UINT8_MAX, &syndrome) ||
	    !number_after(line, " wqe_counter = ", UINT16_MAX, &wqe_counter) ||
	    !number_after(line, " cq_ci = ", UINT32_MAX, &cq_ci))
		return false;
	fault_dump_start(dump, send ? FAULT_QUEUE_SQ : FAULT_QUEUE_RQ, queue, syndrome, wqe_counter,
			 cq_ci);
	return true;
}

/* Reads upper-case hex digits, as rte_hexdump() writes them. */
static bool
read_hex(const char *text, unsigned int digits, uint32_t *value)
{
	*value = 0;
	for (unsigned int i = 0; i < digits; i++) {
		if (text[i] >= '0' && text[i] <= '9')
			*value = *value << 4 | (uint32_t)(text[i] - '0');
		else if (text[i] >= 'A' && text[i] <= 'F')
			*value = *value << 4 | (uint32_t)(text[i] - 'A' + 10);
		else
			return false;
	}
	return true;
}

static bool
read_row(struct fault_dump *dump, const char *line, size_t length)
{
	uint8_t row[FAULT_DUMP_ROW_SIZE];
	uint32_t offset, byte;

	if (length < ROW_TEXT_LENGTH || !read_hex(line, OFFSET_DIGITS, &offset))
		return false;
	line += OFFSET_DIGITS + strlen(": ");
	for (size_t i = 0; i < sizeof(row); i++, line += strlen("00 ")) {
		if (!read_hex(line, 2, &byte))
			return false;
		row[i] = byte;
	}
	fault_dump_row(dump, offset, row);
	return true;
}

static void
read_title(struct fault_dump *dump, const char *line)
{
	uint32_t size;

	if (strstr(line, "MLX5 Error ") != NULL && number_after(line, "len=", UINT32_MAX, &size))
		fault_dump_ring(dump, strstr(line, " CQ:") != NULL ? FAULT_DUMP_CQ : FAULT_DUMP_WQ,
				size);
}

static const char *
terminated(char *copy, const char *text, size_t length)
{
	length = MIN(length, LINE_SIZE - 1);
	memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

int
fault_from_dump(struct fault_error *error, const char *text, size_t length)
{
	const char *end = text + length;
	const char *newline = memchr(text, '\n', length);
	struct fault_dump dump;
	char line[LINE_SIZE];

	*error = (struct fault_error){0};
	if (memcmp(text, HEADLINE, MIN(length, strlen(HEADLINE))) != 0)
		return -EINVAL;
	if (newline == NULL)
		return length < LINE_SIZE ? -EAGAIN : -EINVAL;
	if (!read_headline(&dump, terminated(line, text, newline - text)))
		return -EINVAL;
	/* A line with no end may still be growing. */
	for (text = newline + 1; !dump.done && (newline = memchr(text, '\n', end - text)) != NULL;
	     text = newline + 1)
		if (!read_row(&dump, text, newline - text))
			read_title(&dump, terminated(line, text, newline - text));
	*error = dump.error;
	return dump.done ? 0 : -EAGAIN;
}
