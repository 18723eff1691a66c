/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that libmlx5 has both through the kernel and under VFIO. */

#ifndef DEVX_LIBMLX5_H
#define DEVX_LIBMLX5_H

#include <errno.h>
#include <infiniband/mlx5dv.h>

#include "devx_private.h"

int libmlx5_command(struct devx *devx, const struct devx_mailbox *box);
int libmlx5_object_create(struct devx *devx, const struct devx_mailbox *box, void **handle);
int libmlx5_object_query(struct devx *devx, void *handle, const struct devx_mailbox *box);
int libmlx5_object_modify(struct devx *devx, void *handle, const struct devx_mailbox *box);
int libmlx5_object_destroy(struct devx *devx, void *handle);
int libmlx5_umem_create(struct devx *devx, struct devx_memory *memory);
int libmlx5_umem_destroy(struct devx *devx, void *handle);
int libmlx5_uar_alloc(struct devx *devx, struct devx_uar *uar, void **handle);
void libmlx5_uar_free(struct devx *devx, void *handle);
int libmlx5_completion_eq(struct devx *devx, uint32_t *eqn);

#define LIBMLX5_OPS \
	.command = libmlx5_command, .object_create = libmlx5_object_create, \
	.object_query = libmlx5_object_query, .object_modify = libmlx5_object_modify, \
	.object_destroy = libmlx5_object_destroy, .umem_create = libmlx5_umem_create, \
	.umem_destroy = libmlx5_umem_destroy, .uar_alloc = libmlx5_uar_alloc, \
	.uar_free = libmlx5_uar_free, .completion_eq = libmlx5_completion_eq

/* The VFIO provider would wait for ever on a device that has gone. The kernel just says so. */
static inline bool
libmlx5_would_hang(struct devx *devx)
{
	return devx->access == DEVX_VFIO && devx_gone(devx);
}

/* Why a call returned NULL. Not every path in libmlx5 sets errno, so clear it first. */
static inline int
libmlx5_errno(void)
{
	int errnum = errno;

	return errnum > 0 ? errnum : EIO;
}

/* libmlx5 returns a positive errno, except for a -1 that it passes on from a system call. */
static inline int
libmlx5_result(int result)
{
	return result >= 0 ? -result : -libmlx5_errno();
}

#endif /* DEVX_LIBMLX5_H */
