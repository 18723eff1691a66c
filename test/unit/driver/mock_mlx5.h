/* SPDX-License-Identifier: BSD-3-Clause */

/* A driver, mlx5_mock, with those habits of net_mlx5 that attaching must allow for. */

#ifndef MOCK_MLX5_H
#define MOCK_MLX5_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct mock {
	atomic_uint overlaps; /* calls that ran beside a read of nicdiag's, and must not have */
	atomic_uint our_reads;
	atomic_uint resets;
	_Atomic uint64_t packets;
	atomic_bool firmware_hangs; /* for nicdiag's reads */
	atomic_bool hanging;
};

extern struct mock mock;
/* Whether this thread's calls are the application's. */
extern _Thread_local bool is_application;

#endif /* MOCK_MLX5_H */
