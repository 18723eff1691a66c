/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A function bound to vfio-pci, through libmlx5's VFIO provider.
 *
 * The provider asks its user to call mlx5dv_vfio_process_events(), which serves firmware's requests
 * for pages but also aborts the process on bad health. It is never called: waiting for any command
 * serves the same requests and checks nothing, so a NOP is sent in its place.
 */

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "holdings.h"
#include "libmlx5.h"

struct vfio {
	struct devx devx;
	struct ibv_device **list;
	const uint8_t *init_segment;
	struct holdings holdings;
};

struct vfio_eq {
	struct mlx5dv_devx_eq *eq;
	struct mlx5dv_devx_msi_vector *vector;
};

static struct vfio *
vfio_of(struct devx *devx)
{
	return UTIL_CONTAINER(devx, struct vfio, devx);
}

static uint32_t
init_read(struct devx *devx, uint32_t offset)
{
	const void *word = vfio_of(devx)->init_segment + offset;

	return be32toh(*(const volatile uint32_t *)word);
}

static bool
gone(struct devx *devx)
{
	return atomic_load(&devx->slot_lost) ||
	       (devx->has_init_segment &&
		init_read(devx, PRM_FIELD_OFFSET(PRM_INIT_CMD_REVISION)) == UINT32_MAX);
}

static int
eq_create(struct devx *devx, uint8_t in[PRM_CREATE_BYTES], uint8_t out[PRM_CMD_BYTES],
	  struct devx_eq *eq)
{
	struct vfio_eq *created;
	int ret;

	if (gone(devx))
		return -ENODEV;
	created = calloc(1, sizeof(*created));
	if (created == NULL)
		return -ENOMEM;
	/* The provider insists on a vector other than its own, though this one never fires. */
	errno = 0;
	created->vector = mlx5dv_devx_alloc_msi_vector(devx->context);
	if (created->vector != NULL) {
		prm_set(in + PRM_CREATE_EQ_CONTEXT_AT, PRM_EQ_VECTOR, created->vector->vector);
		created->eq = mlx5dv_devx_create_eq(devx->context, in, PRM_CREATE_BYTES, out,
						    PRM_CMD_BYTES);
	}
	if (created->eq != NULL) {
		eq->ring = created->eq->vaddr;
		eq->handle = created;
		return 0;
	}
	ret = -libmlx5_errno();
	if (created->vector != NULL)
		mlx5dv_devx_free_msi_vector(created->vector);
	free(created);
	return ret;
}

static int
eq_destroy(struct devx *devx, void *handle)
{
	struct vfio_eq *eq = handle;
	int ret = gone(devx) ? -ENODEV : libmlx5_result(mlx5dv_devx_destroy_eq(eq->eq));

	if (ret == 0)
		mlx5dv_devx_free_msi_vector(eq->vector);
	free(eq);
	return ret;
}

static int
serve(struct devx *devx, struct util_error *error)
{
	struct pollfd wait = {.fd = mlx5dv_vfio_get_events_fd(devx->context), .events = POLLIN};
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES];

	if (poll(&wait, 1, 0) <= 0)
		return 0;
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_NOP);
	return devx_command(devx, in, sizeof(in), out, sizeof(out), error);
}

static void
close_function(struct devx *devx)
{
	struct vfio *vfio = vfio_of(devx);
	sigset_t saved;

	/* Closing sends commands. Without a device to answer, the kernel tidies up at exit. */
	if (!gone(devx)) {
		holdings_release(&vfio->holdings);
		devx_block_signals(&saved);
		ibv_close_device(devx->context);
		pthread_sigmask(SIG_SETMASK, &saved, NULL);
		ibv_free_device_list(vfio->list);
	}
	free(vfio);
}

static const struct devx_ops ops = {
	LIBMLX5_OPS,
	.driver_command = libmlx5_command,
	.eq_create = eq_create,
	.eq_destroy = eq_destroy,
	.init_read = init_read,
	.serve = serve,
	.gone = gone,
	.close = close_function,
};

/*
 * The provider maps all of BAR 0 and has no call that returns it, but a UAR is the page of BAR 0
 * that has its number. That is not a promise, so what is found there must be mapped all the way,
 * and must show the one command interface revision that the provider accepts.
 */
static void
find_init_segment(struct vfio *vfio)
{
	struct util_error ignored;
	struct devx_uar uar;
	size_t distance;

	if (devx_uar(&vfio->devx, &uar, &ignored) != 0)
		return;
	distance = (size_t)uar.number * PRM_PAGE_BYTES;
	if (distance < PRM_INIT_BYTES || distance > (uintptr_t)uar.page ||
	    msync(uar.page - distance, distance, MS_ASYNC) != 0)
		return;
	vfio->init_segment = uar.page - distance;
	vfio->devx.has_init_segment =
		prm_extract(init_read(&vfio->devx, PRM_FIELD_OFFSET(PRM_INIT_CMD_REVISION)),
			    PRM_INIT_CMD_REVISION) == PRM_CMD_REVISION;
}

static int
open_function(struct vfio *vfio, const char *pci_address, struct util_error *error)
{
	struct mlx5dv_vfio_context_attr attributes = {.pci_name = pci_address};
	sigset_t saved;
	int errnum;

	errno = 0;
	vfio->list = mlx5dv_get_vfio_device_list(&attributes);
	errnum = libmlx5_errno();
	if (vfio->list == NULL)
		return util_fail(
			error, errnum == ENOENT ? ENODEV : errnum,
			"libmlx5's VFIO provider does not accept %s: %s (it must be an mlx5 "
			"function bound to vfio-pci, behind an IOMMU)",
			pci_address, strerror(errnum));
	holdings_begin(&vfio->holdings, "vfio");
	devx_block_signals(&saved);
	errno = 0;
	vfio->devx.context = ibv_open_device(vfio->list[0]);
	errnum = libmlx5_errno();
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	holdings_claim(&vfio->holdings, vfio->devx.context != NULL);
	if (vfio->devx.context != NULL)
		return 0;
	ibv_free_device_list(vfio->list);
	return util_fail(error, errnum, "libmlx5's VFIO provider cannot open %s: %s%s", pci_address,
			 strerror(errnum),
			 errnum == EBUSY
				 ? " (its IOMMU group is open already, here or in another process)"
				 : "");
}

int
devx_open_vfio(const char *pci_address, struct devx **devx, struct util_error *error)
{
	struct vfio *vfio = calloc(1, sizeof(*vfio));
	int ret;

	if (vfio == NULL)
		return util_fail(error, ENOMEM, "no memory for a DevX context");
	vfio->devx.ops = &ops;
	vfio->devx.access = DEVX_VFIO;
	ret = open_function(vfio, pci_address, error);
	if (ret != 0) {
		free(vfio);
		return ret;
	}
	find_init_segment(vfio);
	return devx_start(&vfio->devx, devx, error);
}
