/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Talks to an mlx5 device's firmware: through the kernel's DevX, through libmlx5's VFIO provider,
 * or to a device in software that module.h loads.
 *
 * A command can block for a minute, or for ever. One thread at a time uses a struct devx, except
 * for the calls marked "any thread", which send no command and work while one hangs.
 *
 * Calls return 0 or a negative errno, with the command and who refused it in @error:
 *   -EREMOTEIO   firmware refused; the text has its status and syndrome
 *   -EOPNOTSUPP  the device or this way to it does not offer that; nothing was sent
 *   -ENODEV      the device has gone; destroy everything, close, and open it again later
 *   other        the kernel or libmlx5 refused
 *
 * The caller provides each object's structure. A failed create leaves it zeroed, and destroying a
 * zeroed one does nothing. A destroy always leaves it zeroed. If the device refuses one, the memory
 * that it may still write is leaked, never reused. A destroy's @error may be NULL.
 */

#ifndef DEVX_H
#define DEVX_H

#include "prm.h"
#include "util.h"

struct devx;
struct ibv_context;
struct mlx5dv_devx_obj;

/* Opening and closing. */

/*
 * @name is an RDMA device. -ENODEV if there is none such; -EOPNOTSUPP if it has no DevX. A second
 * context on an Ethernet function makes Linux turn on the vport's local loopback.
 */
int devx_open_kernel(const char *name, struct devx **devx, struct util_error *error);
/*
 * Shares a context that this process has open already, such as net_mlx5's, or fails with -ENOENT.
 * That keeps the context alive, so close it once devx_lender_has_closed().
 */
int devx_open_shared(const char *name, struct devx **devx, struct util_error *error);
bool devx_lender_has_closed(struct devx *devx);
/* @pci_address, such as 0000:03:00.0, is a function bound to vfio-pci. */
int devx_open_vfio(const char *pci_address, struct devx **devx, struct util_error *error);
/* Uses an application's DevX context, which stays the application's and must outlive this. */
int devx_borrow(struct ibv_context *context, struct devx **devx, struct util_error *error);
/* Sends commands, so it can block. No other thread may be using @devx. NULL does nothing. */
void devx_close(struct devx *devx);

/* What is known without a command. Any thread. */

enum devx_access {
	DEVX_KERNEL, /* events come through a channel */
	DEVX_VFIO, /* events come through an EQ of our own */
};

enum devx_access devx_access(const struct devx *devx);
/* A PRM_CAP_* field of the general page, as read at open. */
uint32_t devx_cap(const struct devx *devx, unsigned int field);
/* Whether the device has been removed, unbound or reset under us. At most one system call. */
bool devx_gone(struct devx *devx);

/* The free-running clock. -EOPNOTSUPP if it is not mapped, or -ENODEV. */
int devx_clock(struct devx *devx, uint64_t *ticks);
/* Its rate, or 0 if the device does not say. */
uint32_t devx_clock_khz(const struct devx *devx);

struct devx_health {
	uint8_t buffer[PRM_HEALTH_BYTES]; /* in the device's byte order */
	uint32_t counter; /* stands still when firmware has stalled */
	uint8_t interface; /* enum prm_interface */
	bool all_ones; /* nothing answers on the bus, so the rest means nothing */
};

/* Reads the init segment. -EOPNOTSUPP for a real device that the kernel drives. */
int devx_health(struct devx *devx, struct devx_health *health);

struct devx_wait {
	uint64_t since_ns; /* CLOCK_MONOTONIC */
	char command[64]; /* such as "QUERY_VNIC_ENV" or "read of MTRC_CAP" */
};

/* Returns true, and fills @wait, if a command is waiting for its answer. */
bool devx_waiting(const struct devx *devx, struct devx_wait *wait);

/* Commands and registers. */

/*
 * Call this at least every 100 ms or so. Under VFIO it gives firmware the memory that it asks for;
 * with the kernel it empties the context's own event queue. When idle it is one system call.
 */
int devx_serve(struct devx *devx, struct util_error *error);

#define DEVX_VERSION_SIZE 64

/* Such as "22.41.1000". Read afresh, since a live patch changes it. */
int devx_firmware_version(struct devx *devx, char version[DEVX_VERSION_SIZE],
			  struct util_error *error);

/* A command that belongs to no object. */
int devx_command(struct devx *devx, const void *in, size_t in_size, void *out, size_t out_size,
		 struct util_error *error);
/* Reads the current values of a capability page. */
int devx_query_caps(struct devx *devx, enum prm_cap_page page, uint8_t caps[PRM_CAP_BYTES],
		    struct util_error *error);

/* Both send the @size bytes at @data, which hold any index fields, and store the reply there. */
int devx_register_read(struct devx *devx, enum prm_register id, void *data, size_t size,
		       struct util_error *error);
int devx_register_write(struct devx *devx, enum prm_register id, void *data, size_t size,
			struct util_error *error);
/* Returns 0 if MCAM lists management register @id, -EOPNOTSUPP if not, or why MCAM was refused. */
int devx_register_listed(struct devx *devx, enum prm_register id, struct util_error *error);

/* Objects. */

struct devx_object {
	uint32_t number; /* the QPN, CQN, DCTN and so on */
	/* Private. */
	uint16_t created_by;
	bool borrowed;
	void *handle;
};

/* @in is any create command that DevX allows. Its destroy command is derived from it. */
int devx_object_create(struct devx *devx, struct devx_object *object, const void *in,
		       size_t in_size, struct util_error *error);
/* @in must name the object. */
int devx_object_query(struct devx *devx, const struct devx_object *object, const void *in,
		      size_t in_size, void *out, size_t out_size, struct util_error *error);
int devx_object_modify(struct devx *devx, const struct devx_object *object, const void *in,
		       size_t in_size, struct util_error *error);
int devx_object_destroy(struct devx *devx, struct devx_object *object, struct util_error *error);

/* Stands for an application's object, on its borrowed context. Destroying this only forgets it. */
void devx_object_wrap(struct devx_object *object, struct mlx5dv_devx_obj *theirs, uint32_t number);

static inline bool
devx_object_exists(const struct devx_object *object)
{
	return object->handle != NULL;
}

struct devx_uar {
	uint32_t number;
	uint8_t *page; /* add PRM_UAR_*_AT; not cached and not write-combined */
};

/* The context's one protection domain and one UAR: made at first use, and released at close. */
int devx_pd(struct devx *devx, uint32_t *pd, struct util_error *error);
int devx_uar(struct devx *devx, struct devx_uar *uar, struct util_error *error);

/* Memory that the device may read and write. */

struct devx_memory {
	void *address;
	size_t size;
	uint32_t umem; /* names it in a queue's context */
	uint32_t key; /* after devx_memory_add_key(); addresses under it are the process's own */
	/* Private. */
	bool owned;
	void *handle;
	struct devx_object mkey;
};

/* Zeroed, page-aligned, and not inherited by fork(). */
int devx_memory_alloc(struct devx *devx, struct devx_memory *memory, size_t size,
		      struct util_error *error);
/* The caller's own memory. If its release fails, the caller must never reuse it. */
int devx_memory_register(struct devx *devx, struct devx_memory *memory, void *address, size_t size,
			 struct util_error *error);
/* Adds an mkey for local reads and writes. On failure the memory is still to be released. */
int devx_memory_add_key(struct devx *devx, struct devx_memory *memory, struct util_error *error);
int devx_memory_release(struct devx *devx, struct devx_memory *memory, struct util_error *error);
/* Destroys @object and then releases @memory, which holds its queue; or leaks that, if refused. */
int devx_queue_destroy(struct devx *devx, struct devx_object *object, struct devx_memory *memory,
		       struct util_error *error);

/* The firmware tracer. */

struct devx_tracer_caps {
	bool owner; /* of this function or context; firmware does not say who else holds it */
	bool to_memory;
	uint8_t version;
	uint8_t first_string_event;
	uint8_t num_string_events;
	uint8_t log_max_pages; /* of PRM_PAGE_BYTES */
	uint8_t num_sections; /* at most PRM_MTRC_MAX_SECTIONS */
	struct {
		uint32_t base;
		uint32_t size;
	} sections[PRM_MTRC_MAX_SECTIONS];
};

/* @caps has no stray bytes, so two can be compared with memcmp(). */
int devx_tracer_query(struct devx *devx, struct devx_tracer_caps *caps, struct util_error *error);
/* Asks for ownership once. Being turned down is no failure: *@granted says. */
int devx_tracer_acquire(struct devx *devx, bool *granted, struct util_error *error);
int devx_tracer_release(struct devx *devx, struct util_error *error);
/* Reads part of a string section, a command per 256 bytes. @offset is a multiple of 64. */
int devx_tracer_read_strings(struct devx *devx, unsigned int section, uint32_t offset, void *data,
			     size_t size, struct util_error *error);
/* @buffer has a key, and its size is a power of two of at least PRM_PAGE_BYTES. */
int devx_tracer_configure(struct devx *devx, const struct devx_memory *buffer,
			  struct util_error *error);
/* Starting also arms. Arming asks for one PRM_TRACER_AVAILABLE event. */
int devx_tracer_start(struct devx *devx, struct util_error *error);
int devx_tracer_stop(struct devx *devx, struct util_error *error);
int devx_tracer_arm(struct devx *devx, struct util_error *error);
/* The tracer's present 53-bit time. */
int devx_tracer_time(struct devx *devx, uint64_t *ticks, struct util_error *error);

struct devx_tracer_filter {
	uint32_t mask;
	uint8_t level; /* enum prm_trace_level */
};

/* MTIM. Getting it gives -EOPNOTSUPP where firmware does not list it. */
int devx_tracer_get_filter(struct devx *devx, struct devx_tracer_filter *filter,
			   struct util_error *error);
int devx_tracer_set_filter(struct devx *devx, const struct devx_tracer_filter *filter,
			   struct util_error *error);
/* Asks for a core dump, which arrives as trace messages. */
int devx_core_dump(struct devx *devx, struct util_error *error);

/* Counters. Reading never clears them. */

/* Indexed like the kind's entry in prm_counter_tables. */
struct devx_counters {
	uint64_t present; /* a bit for each counter that the device has */
	uint64_t values[PRM_MAX_COUNTERS];
};

/* A set counts only the queues that name its number. Free it with devx_object_destroy(). */
int devx_q_counters_alloc(struct devx *devx, struct devx_object *set, struct util_error *error);
int devx_q_counters_query(struct devx *devx, const struct devx_object *set,
			  struct devx_counters *counters, struct util_error *error);
int devx_vnic_query(struct devx *devx, struct devx_counters *counters, struct util_error *error);
int devx_congestion_query(struct devx *devx, struct devx_counters *counters,
			  struct util_error *error);

#include "devx_events.h"
#include "devx_queues.h"
#include "eth/devx_eth.h"

#endif /* DEVX_H */
