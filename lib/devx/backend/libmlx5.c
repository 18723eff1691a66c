/* SPDX-License-Identifier: BSD-3-Clause */

#include "libmlx5.h"

int
libmlx5_command(struct devx *devx, const struct devx_mailbox *box)
{
	if (libmlx5_would_hang(devx))
		return -ENODEV;
	return libmlx5_result(mlx5dv_devx_general_cmd(devx->context, box->in, box->in_size,
						      box->out, box->out_size));
}

int
libmlx5_object_create(struct devx *devx, const struct devx_mailbox *box, void **handle)
{
	if (libmlx5_would_hang(devx))
		return -ENODEV;
	errno = 0;
	*handle = mlx5dv_devx_obj_create(devx->context, box->in, box->in_size, box->out,
					 box->out_size);
	return *handle != NULL ? 0 : -libmlx5_errno();
}

int
libmlx5_object_query(struct devx *devx, void *handle, const struct devx_mailbox *box)
{
	if (libmlx5_would_hang(devx))
		return -ENODEV;
	return libmlx5_result(
		mlx5dv_devx_obj_query(handle, box->in, box->in_size, box->out, box->out_size));
}

int
libmlx5_object_modify(struct devx *devx, void *handle, const struct devx_mailbox *box)
{
	if (libmlx5_would_hang(devx))
		return -ENODEV;
	return libmlx5_result(
		mlx5dv_devx_obj_modify(handle, box->in, box->in_size, box->out, box->out_size));
}

int
libmlx5_object_destroy(struct devx *devx, void *handle)
{
	return libmlx5_would_hang(devx) ? -ENODEV : libmlx5_result(mlx5dv_devx_obj_destroy(handle));
}

int
libmlx5_umem_create(struct devx *devx, struct devx_memory *memory)
{
	struct mlx5dv_devx_umem *umem;

	if (libmlx5_would_hang(devx))
		return -ENODEV;
	errno = 0;
	umem = mlx5dv_devx_umem_reg(devx->context, memory->address, memory->size,
				    IBV_ACCESS_LOCAL_WRITE);
	if (umem == NULL)
		return -libmlx5_errno();
	memory->umem = umem->umem_id;
	memory->handle = umem;
	return 0;
}

int
libmlx5_umem_destroy(struct devx *devx, void *handle)
{
	return libmlx5_would_hang(devx) ? -ENODEV : libmlx5_result(mlx5dv_devx_umem_dereg(handle));
}

int
libmlx5_uar_alloc(struct devx *devx, struct devx_uar *uar, void **handle)
{
	struct mlx5dv_devx_uar *allocated;

	errno = 0;
	allocated = mlx5dv_devx_alloc_uar(devx->context, MLX5DV_UAR_ALLOC_TYPE_NC);
	/* A kernel without dynamic UARs has only the write-combining kind. */
	if (allocated == NULL)
		allocated = mlx5dv_devx_alloc_uar(devx->context, MLX5DV_UAR_ALLOC_TYPE_BF);
	if (allocated == NULL)
		return -libmlx5_errno();
	*uar = (struct devx_uar){allocated->page_id, allocated->base_addr};
	*handle = allocated;
	return 0;
}

void
libmlx5_uar_free(struct devx *devx UTIL_UNUSED, void *handle)
{
	mlx5dv_devx_free_uar(handle);
}

int
libmlx5_completion_eq(struct devx *devx, uint32_t *eqn)
{
	return libmlx5_result(mlx5dv_devx_query_eqn(devx->context, 0, eqn));
}
