/* SPDX-License-Identifier: BSD-3-Clause */

/* DevX through the kernel's mlx5_ib, on a context of our own or on the application's. */

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "holdings.h"
#include "libmlx5.h"

#define UVERBS "uverbs"

struct kernel {
	struct devx devx;
	bool borrowed; /* even the struct ibv_context is the application's */
	int lender; /* the application's descriptor, of which ours is a duplicate; or -1 */
};

struct share_search {
	struct ibv_device *device;
	struct devx **devx;
	struct util_error *error;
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
	channel->fd = util_fd_own(created->fd);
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
	util_fd_disown(((struct mlx5dv_devx_event_channel *)channel)->fd);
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

/*
 * The kernel queues port events for every context, without limit, until they are read. An imported
 * context has a queue of its own, so this takes nothing from the application.
 */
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
close_device(struct ibv_context *context)
{
	util_fd_disown(context->cmd_fd);
	util_fd_disown(context->async_fd);
	ibv_close_device(context);
}

static void
close_context(struct devx *devx)
{
	struct kernel *kernel = UTIL_CONTAINER(devx, struct kernel, devx);

	if (!kernel->borrowed)
		close_device(devx->context);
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
start(struct ibv_context *context, bool borrowed, int lender, struct devx **devx,
      struct util_error *error)
{
	struct kernel *kernel = calloc(1, sizeof(*kernel));
	int ret = kernel != NULL ? 0 : -ENOMEM;

	if (ret == 0 && !borrowed)
		ret = set_nonblocking(util_fd_own(context->async_fd));
	if (ret != 0) {
		if (!borrowed)
			close_device(context);
		free(kernel);
		return util_fail(error, -ret, "cannot set up a DevX context: %s", strerror(-ret));
	}
	kernel->devx.ops = &ops;
	kernel->devx.access = DEVX_KERNEL;
	kernel->devx.context = context;
	kernel->borrowed = borrowed;
	kernel->lender = lender;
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
open_own(struct ibv_device *device, struct devx **devx, struct util_error *error)
{
	struct mlx5dv_context_attr attributes = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
	struct ibv_context *context;
	struct holdings holdings;
	int errnum;

	holdings_begin(&holdings, UVERBS);
	errno = 0;
	context = mlx5dv_open_device(device, &attributes);
	errnum = libmlx5_errno();
	holdings_claim(&holdings, false);
	if (context != NULL) {
		util_fd_own(context->cmd_fd);
		return start(context, false, -1, devx, error);
	}
	/* This is the kernel's answer when firmware has no user contexts. */
	if (errnum == EINVAL)
		errnum = EOPNOTSUPP;
	return util_fail(error, errnum, "the kernel refused a DevX context on %s: %s",
			 ibv_get_device_name(device), strerror(errnum));
}

/*
 * An application that closes its context and opens another often gets the same descriptor number.
 * To tell the two apart we label the open file with a signal number, which duplicates share. The
 * kernel never sends that signal, since a uverbs file has no asynchronous I/O.
 */
static int
label_file(int fd)
{
	static _Atomic unsigned int labels;

	if (fcntl(fd, F_GETSIG) == 0)
		fcntl(fd, F_SETSIG, 1 + (int)(labels++ % (unsigned int)SIGRTMAX));
	return fcntl(fd, F_GETSIG);
}

static bool
try_to_share(void *arg, int lender, const char *name)
{
	const struct share_search *search = arg;
	struct ibv_context *context;
	struct holdings holdings;
	int fd, label;

	if (strstr(name, "/dev/") != name ||
	    strcmp(strrchr(name, '/') + 1, search->device->dev_name) != 0 || util_fd_is_own(lender))
		return false;
	fd = util_fd_own(fcntl(lender, F_DUPFD_CLOEXEC, 0));
	if (fd < 0)
		return false;
	label = label_file(fd);
	holdings_begin(&holdings, UVERBS);
	context = ibv_import_device(fd);
	holdings_claim(&holdings, false);
	if (context != NULL)
		return start(context, false, lender, search->devx, search->error) == 0;
	/* libibverbs closes the descriptor after some of its failures, but not after all. */
	util_fd_disown(fd);
	if (fcntl(fd, F_GETSIG) == label)
		close(fd);
	return false;
}

static int
open_shared(struct ibv_device *device, struct devx **devx, struct util_error *error)
{
	if (holdings_visit_fds(try_to_share, &(struct share_search){device, devx, error}))
		return 0;
	return util_fail(error, ENOENT, "this process has no DevX context on %s to share",
			 ibv_get_device_name(device));
}

static int
open_named(const char *name,
	   int (*open_device)(struct ibv_device *, struct devx **, struct util_error *),
	   struct devx **devx, struct util_error *error)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	int ret;

	if (list == NULL)
		return util_fail(error, ENODEV, "cannot look for %s among the RDMA devices: %s",
				 name,
				 errno == ENOSYS ? "ib_uverbs is not loaded" : strerror(errno));
	while (*device != NULL && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (*device == NULL)
		ret = util_fail(error, ENODEV, "libibverbs finds no device named %s", name);
	else if ((ret = check_mlx5(*device, error)) == 0)
		ret = open_device(*device, devx, error);
	ibv_free_device_list(list);
	return ret;
}

int
devx_open_kernel(const char *name, struct devx **devx, struct util_error *error)
{
	return open_named(name, open_own, devx, error);
}

int
devx_open_shared(const char *name, struct devx **devx, struct util_error *error)
{
	return open_named(name, open_shared, devx, error);
}

bool
devx_lender_has_closed(struct devx *devx)
{
	const struct kernel *kernel = UTIL_CONTAINER(devx, struct kernel, devx);

	return devx->ops == &ops && kernel->lender >= 0 &&
	       (util_fd_is_own(kernel->lender) ||
		fcntl(kernel->lender, F_GETSIG) != fcntl(devx->context->cmd_fd, F_GETSIG));
}

int
devx_borrow(struct ibv_context *context, struct devx **devx, struct util_error *error)
{
	int ret = check_mlx5(context->device, error);

	if (ret == 0)
		ret = start(context, true, -1, devx, error);
	if (ret == -EINVAL)
		return util_fail(error, EOPNOTSUPP,
				 "%s; open the context with MLX5DV_CONTEXT_FLAGS_DEVX",
				 error->text);
	return ret;
}
