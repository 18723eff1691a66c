/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FAULT_PRIVATE_H
#define FAULT_PRIVATE_H

#include "fault.h"
#include "prm.h"

#define LOOK_HOST "this host"
#define LOOK_PEER "the peer"
#define LOOK_BOTH "this host and the peer"
#define LOOK_FABRIC "the fabric"
#define LOOK_NOWHERE "nothing"
#define LOOK_UNKNOWN "unknown"

#define NAME_OF(names, value) \
	((value) < UTIL_DIM(names) && (names)[value] != NULL ? (names)[value] : "unknown")

/* In mlx5's numbering. */
enum qp_state {
	QP_STATE_RESET,
	QP_STATE_INIT,
	QP_STATE_RTR,
	QP_STATE_RTS,
	QP_STATE_SQ_ERROR,
	QP_STATE_SQ_DRAINED,
	QP_STATE_ERROR,
	QP_STATE_SQ_DRAINING,
	QP_STATE_SUSPENDED = 9,
};

bool fault_from_gaudi_syndrome(struct fault_error *error, uint8_t syndrome);
/* NULL for an unknown syndrome. */
const struct fault_meaning *fault_gaudi_meaning(uint8_t syndrome);

/* The queue that an EQE of the usual layout is about. */
enum fault_queue fault_eqe_queue(const void *eqe);

/* A line that is built in pieces, and cut where its buffer ends. */
struct fault_line {
	char *text;
	size_t size;
	size_t length;
};

struct fault_line fault_line_start(char *text, size_t size);
void fault_line_add(struct fault_line *line, const char *format, ...) UTIL_PRINTF(2);

/* Sends at most FAULT_RAW_SIZE bytes as hex text, and nothing if there are none. */
void fault_send_hex(struct util_fields *fields, const char *name, const void *bytes, size_t length);
void fault_send_meaning(struct util_fields *fields, const struct fault_meaning *meaning);

#endif /* FAULT_PRIVATE_H */
