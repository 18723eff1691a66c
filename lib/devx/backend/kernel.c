/* SPDX-License-Identifier: BSD-3-Clause */

/* DevX through the kernel's mlx5_ib, on a context of our own or on an application's. */

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "libmlx5.h"

struct kernel {
	struct devx devx;
	bool borrowed;
};

static int
set_nonblocking(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags >= 0 && fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0 ? 0 : -errno;
}

static int
channel_open(struct devx *devx, struct devx_channel *channel)
{
	struct mlx5dv_devx_event_channel *created;
	int ret;

	errno = 0;
	created = mlx5dv_devx_create_event_channel(devx->context, 0);
	if (created == NULL)
		return -libmlx5_errno();
	ret = set_nonblocking(created->fd);
	if (ret != 0) {
		mlx5dv_devx_destroy_event_channel(created);
		return ret;
	}
	channel->fd = created->fd;
	channel->handle = created;
	return 0;
}

static int
channel_subscribe(void *channel, void *object, uint16_t event, uint64_t cookie)
{
	return libmlx5_result(
		mlx5dv_devx_subscribe_devx_event(channel, object, sizeof(event), &event, cookie));
}

/* A read that does not block says "try again" even on a dead channel; only poll() tells. */
static bool
channel_is_dead(const struct mlx5dv_devx_event_channel *channel)
{
	struct pollfd wait = {.fd = channel->fd, .events = POLLRDHUP};

	return poll(&wait, 1, 0) > 0;
}

_Static_assert(offsetof(struct devx_event, eqe) ==
		       offsetof(struct mlx5dv_devx_async_event_hdr, out_data),
	       "an event is read in place");

static int
channel_read(void *channel, struct devx_event *event)
{
	if (mlx5dv_devx_get_event(channel, (void *)event, sizeof(*event)) >= 0)
		return 1;
	if (errno == EOVERFLOW)
		return -EOVERFLOW;
	return channel_is_dead(channel) ? -ENODEV : 0;
}

static void
channel_close(void *channel)
{
	mlx5dv_devx_destroy_event_channel(channel);
}

/*
 * The kernel answers every call on a context that has lost its device with EIO. While the device is
 * there, it turns down an empty command before that reaches firmware.
 */
static bool
gone(struct devx *devx)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES];

	return mlx5dv_devx_general_cmd(devx->context, in, sizeof(in), out, sizeof(out)) == EIO;
}

static int
read_clock(struct devx *devx, uint64_t *ticks)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	if (ibv_query_rt_values_ex(devx->context, &values) != 0)
		return -EOPNOTSUPP;
	*ticks = (uint64_t)values.raw_clock.tv_nsec;
	/* The kernel puts a page of zeros in place of a device that has gone. */
	return *ticks == 0 || *ticks == UINT64_MAX ? -ENODEV : 0;
}

static int
firmware_version(struct devx *devx, char version[DEVX_VERSION_SIZE])
{
	struct ibv_device_attr_ex attributes;
	/* The plain query is answered from a copy that the kernel made when the driver loaded. */
	int ret = libmlx5_result(ibv_query_device_ex(devx->context, NULL, &attributes));

	if (ret == 0)
		snprintf(version, DEVX_VERSION_SIZE, "%.*s", DEVX_VERSION_SIZE - 1,
			 attributes.orig_attr.fw_ver);
	return ret;
}

/* The kernel queues port events for every context, without limit, until they are read. */
static int
serve(struct devx *devx, struct util_error *error UTIL_UNUSED)
{
	struct ibv_async_event event;

	if (!UTIL_CONTAINER(devx, struct kernel, devx)->borrowed)
		while (ibv_get_async_event(devx->context, &event) == 0)
			ibv_ack_async_event(&event);
	return 0;
}

static void
close_context(struct devx *devx)
{
	struct kernel *kernel = UTIL_CONTAINER(devx, struct kernel, devx);

	if (!kernel->borrowed)
		ibv_close_device(devx->context);
	free(kernel);
}

static const struct devx_ops ops = {
	LIBMLX5_OPS,
	.channel_open = channel_open,
	.channel_subscribe = channel_subscribe,
	.channel_read = channel_read,
	.channel_close = channel_close,
	.clock = read_clock,
	.firmware_version = firmware_version,
	.serve = serve,
	.gone = gone,
	.close = close_context,
};

static int
start(struct ibv_context *context, bool borrowed, struct devx **devx, struct util_error *error)
{
	struct kernel *kernel = calloc(1, sizeof(*kernel));

	if (kernel == NULL) {
		if (!borrowed)
			ibv_close_device(context);
		return util_fail(error, ENOMEM, "no memory for a DevX context");
	}
	kernel->devx.ops = &ops;
	kernel->devx.access = DEVX_KERNEL;
	kernel->devx.context = context;
	kernel->borrowed = borrowed;
	return devx_start(&kernel->devx, devx, error);
}

static int
check_mlx5(struct ibv_device *device, struct util_error *error)
{
	if (mlx5dv_is_supported(device))
		return 0;
	return util_fail(error, EOPNOTSUPP, "%s is not an mlx5 device, so it has no DevX",
			 ibv_get_device_name(device));
}

static int
open_device(struct ibv_device *device, struct devx **devx, struct util_error *error)
{
	struct mlx5dv_context_attr attributes = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
	struct ibv_context *context;
	int ret = check_mlx5(device, error);

	if (ret != 0)
		return ret;
	errno = 0;
	context = mlx5dv_open_device(device, &attributes);
	ret = context != NULL ? set_nonblocking(context->async_fd) : -libmlx5_errno();
	if (ret == 0)
		return start(context, false, devx, error);
	if (context != NULL)
		ibv_close_device(context);
	/* The kernel's answer when firmware has no user contexts. */
	if (ret == -EINVAL)
		ret = -EOPNOTSUPP;
	return util_fail(error, -ret, "the kernel refused a DevX context on %s: %s",
			 ibv_get_device_name(device), strerror(-ret));
}

int
devx_open_kernel(const char *name, struct devx **devx, struct util_error *error)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	int ret;

	if (list == NULL)
		return util_fail(error, ENODEV, "cannot look for %s among the RDMA devices: %s",
				 name,
				 errno == ENOSYS ? "ib_uverbs is not loaded" : strerror(errno));
	while (*device != NULL && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (*device != NULL)
		ret = open_device(*device, devx, error);
	else
		ret = util_fail(error, ENODEV, "libibverbs finds no device named %s", name);
	ibv_free_device_list(list);
	return ret;
}

int
devx_borrow(struct ibv_context *context, struct devx **devx, struct util_error *error)
{
	int ret = check_mlx5(context->device, error);

	if (ret == 0)
		ret = start(context, true, devx, error);
	if (ret == -EINVAL)
		return util_fail(error, EOPNOTSUPP,
				 "%s; open the context with MLX5DV_CONTEXT_FLAGS_DEVX",
				 error->text);
	return ret;
}
