/* SPDX-License-Identifier: BSD-3-Clause */

/* What the typed commands need from a way to the device. Private to lib/devx. */

#ifndef DEVX_PRIVATE_H
#define DEVX_PRIVATE_H

#include <signal.h>
#include <stdatomic.h>

#include "devx.h"

struct devx_mailbox {
	const void *in;
	size_t in_size;
	void *out;
	size_t out_size;
};

/*
 * Each call returns 0 or a negative errno. With -EREMOTEIO, firmware's status is in the output.
 * What a backend lacks is NULL.
 */
struct devx_ops {
	int (*command)(struct devx *devx, const struct devx_mailbox *box);
	/* With the rights of the function's driver. */
	int (*driver_command)(struct devx *devx, const struct devx_mailbox *box);
	int (*object_create)(struct devx *devx, const struct devx_mailbox *box, void **handle);
	int (*object_query)(struct devx *devx, void *handle, const struct devx_mailbox *box);
	int (*object_modify)(struct devx *devx, void *handle, const struct devx_mailbox *box);
	int (*object_destroy)(struct devx *devx, void *handle);
	int (*umem_create)(struct devx *devx, struct devx_memory *memory);
	int (*umem_destroy)(struct devx *devx, void *handle);
	int (*uar_alloc)(struct devx *devx, struct devx_uar *uar, void **handle);
	void (*uar_free)(struct devx *devx, void *handle);
	/* An EQ that a CQ can name. */
	int (*completion_eq)(struct devx *devx, uint32_t *eqn);

	int (*channel_open)(struct devx *devx, struct devx_channel *channel);
	int (*channel_subscribe)(void *channel, void *object, uint16_t event, uint64_t cookie);
	int (*channel_read)(void *channel, struct devx_event *event);
	void (*channel_close)(void *channel);
	/* Completes the command in @in with a vector and a ring, whose contents are undefined. */
	int (*eq_create)(struct devx *devx, uint8_t in[PRM_CREATE_BYTES],
			 uint8_t out[PRM_CMD_BYTES], struct devx_eq *eq);
	int (*eq_destroy)(struct devx *devx, void *handle);

	/* The word of the init segment at @offset, in host order. */
	uint32_t (*init_read)(struct devx *devx, uint32_t offset);
	/* Two stand-ins for where there is no init segment. */
	int (*clock)(struct devx *devx, uint64_t *ticks);
	int (*firmware_version)(struct devx *devx, char version[DEVX_VERSION_SIZE]);

	int (*serve)(struct devx *devx, struct util_error *error);
	bool (*gone)(struct devx *devx);
	/* Also frees @devx. */
	void (*close)(struct devx *devx);
};

/* A backend embeds this, zeroed but for the first group of members. */
struct devx {
	const struct devx_ops *ops;
	enum devx_access access;
	bool has_init_segment;
	/* NULL for a module's device. Otherwise each object's handle is a struct mlx5dv_devx_obj.
	 */
	struct ibv_context *context;

	uint8_t caps[PRM_CAP_BYTES];
	uint8_t offered[2][PRM_EVENT_MASK_BYTES]; /* without an object, and with one */
	struct devx_object pd;
	struct devx_uar uar;
	void *uar_handle;
	uint8_t next_key_variant;

	/* The command that is waiting, for other threads to see. */
	_Atomic uint64_t wait_since_ns;
	_Atomic uint64_t wait_step;
	/* The VFIO provider has left a command unanswered in its only slot. */
	atomic_bool slot_lost;
	sigset_t caller_signals;
};

/* Reads the capabilities of a backend's new context, and returns it in *@result or closes it. */
int devx_start(struct devx *devx, struct devx **result, struct util_error *error);

/*
 * Every backend call that may reach firmware stands between these two. The second turns the
 * call's @result into ours, and explains a failure. @out is the command's output, or NULL.
 */
void devx_begin(struct devx *devx, enum prm_opcode opcode);
void devx_begin_register(struct devx *devx, enum prm_opcode opcode, enum prm_register id,
			 bool write);
int devx_end(struct devx *devx, int result, const void *out, struct util_error *error);
/* The end of a destroy, which has succeeded if the device has gone. @error may be NULL. */
int devx_end_destroy(struct devx *devx, int result, struct util_error *error);

/*
 * A command or register access that only the function's driver may make: -EOPNOTSUPP where that is
 * a real kernel. For a module's device this stands for asking the kernel to do it.
 */
int devx_driver_command(struct devx *devx, const void *in, size_t in_size, void *out,
			size_t out_size, struct util_error *error);
int devx_driver_register(struct devx *devx, enum prm_register id, bool write, void *data,
			 size_t size, struct util_error *error);

/* Starts a command that names an object. @in is zeroed. */
static inline void
devx_header(void *in, enum prm_opcode opcode, uint32_t object)
{
	prm_set(in, PRM_CMD_OPCODE, opcode);
	prm_set(in, PRM_CMD_OBJECT, object);
}

/* The command that undoes @create, or 0 if DevX makes no object of it. */
enum prm_opcode devx_destroy_opcode(unsigned int create);

/* The number that a create command gave its object. */
uint32_t devx_created_number(const struct devx_mailbox *box);

/* Keeps signal handlers off this thread, until the mask in @saved is restored. */
void devx_block_signals(sigset_t *saved);

/* The kernel's rule for subscriptions. @event_caps is NULL on a device without that page. */
bool devx_kernel_offers(const uint8_t *event_caps, unsigned int event, bool with_object);

#endif /* DEVX_PRIVATE_H */
