/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef RTE_PMD_NICDIAG_H
#define RTE_PMD_NICDIAG_H

/**
 * @file
 *
 * @warning
 * @b EXPERIMENTAL: all of this file. Define ALLOW_EXPERIMENTAL_API to use it without warnings.
 *
 * A queue's errors go to its owner alone. With these functions an RDMA application hands them to
 * nicdiag, and reads back what nicdiag knows. They work in the primary process, from any thread,
 * and return a negative errno on failure: -ENODEV once the device has been removed.
 */

#include <stdint.h>

#include <rte_compat.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ibv_async_event;
struct ibv_context;
struct ibv_qp;
struct ibv_wc;
struct mlx5dv_devx_obj;

/** A handle on one nicdiag device. It stays safe to use after that device is removed. */
struct rte_pmd_nicdiag;

/**
 * Open a device by name.
 *
 * @param name
 *   A name from /nicdiag/list, such as "net_nicdiag0"; the attached port's name or number; or NULL
 *   for the only device.
 * @return
 *   A handle, or NULL with rte_errno set to ENODEV, ENOTUNIQ or ENOMEM.
 */
__rte_experimental struct rte_pmd_nicdiag *rte_pmd_nicdiag_open(const char *name);

/**
 * Open the device that monitors the RDMA device of the application's own context.
 *
 * @return
 *   A handle, or NULL with rte_errno set to ENODEV or ENOMEM.
 */
__rte_experimental struct rte_pmd_nicdiag *
rte_pmd_nicdiag_open_context(const struct ibv_context *context);

/**
 * Remove the handle's callback and watches, and free it. No other thread may be using it.
 *
 * @return
 *   0, or -ETIMEDOUT as for rte_pmd_nicdiag_unwatch(), and the handle is still open.
 */
__rte_experimental int rte_pmd_nicdiag_close(struct rte_pmd_nicdiag *handle);

/** Which work queue a completion belongs to. */
enum rte_pmd_nicdiag_side {
	RTE_PMD_NICDIAG_SIDE_UNKNOWN, /**< Leave it to the status, where that tells. */
	RTE_PMD_NICDIAG_SIDE_REQUESTER, /**< The send queue. */
	RTE_PMD_NICDIAG_SIDE_RESPONDER, /**< The receive queue. */
};

/**
 * Report a work completion. Like the next two, it takes no lock, and never waits or allocates.
 *
 * @param side
 *   A failed completion has no valid opcode, so only the caller may know this.
 * @return
 *   1 if it was queued, 0 if it is no error, or -ENOBUFS if it was dropped and counted.
 */
__rte_experimental int rte_pmd_nicdiag_report_wc(struct rte_pmd_nicdiag *handle,
						 const struct ibv_wc *wc,
						 enum rte_pmd_nicdiag_side side);

/**
 * Report an mlx5 CQE.
 *
 * @param cqe
 *   Its 64 bytes; of a 128-byte CQE, the last 64.
 * @param wqe
 *   The first 64 bytes of the WQE that failed, or NULL.
 * @return
 *   As rte_pmd_nicdiag_report_wc().
 */
__rte_experimental int rte_pmd_nicdiag_report_cqe(struct rte_pmd_nicdiag *handle, const void *cqe,
						  const void *wqe);

/**
 * Report an event from ibv_get_async_event(), before it is acknowledged.
 *
 * @return
 *   As rte_pmd_nicdiag_report_wc().
 */
__rte_experimental int rte_pmd_nicdiag_report_async_event(struct rte_pmd_nicdiag *handle,
							  const struct ibv_async_event *event);

/**
 * Watch a verbs QP: ibv_query_qp() is called on it every interval_ms, and entering an error state
 * is an error. The application's completions and async events are left to it.
 *
 * @return
 *   0, -EEXIST if it is watched, -EXDEV if it is on another device, or -ENOSPC past the limit.
 */
__rte_experimental int rte_pmd_nicdiag_watch_qp(struct rte_pmd_nicdiag *handle, struct ibv_qp *qp);

/** What a DevX object is. */
enum rte_pmd_nicdiag_object {
	RTE_PMD_NICDIAG_OBJECT_QP = 1,
	RTE_PMD_NICDIAG_OBJECT_SQ,
	RTE_PMD_NICDIAG_OBJECT_RQ,
	RTE_PMD_NICDIAG_OBJECT_DCT, /**< It is also armed for key violations, again after each. */
	RTE_PMD_NICDIAG_OBJECT_CQ,
	RTE_PMD_NICDIAG_OBJECT_SRQ,
	RTE_PMD_NICDIAG_OBJECT_XRQ,
};

/**
 * Watch a DevX object's error events, on an event channel of nicdiag's own.
 *
 * @param context
 *   The one that created the object. It must stay open while any of its objects is watched.
 * @param number
 *   The object's number, from the command that created it.
 * @return
 *   As rte_pmd_nicdiag_watch_qp(), or the kernel's refusal, which is also logged.
 */
__rte_experimental int rte_pmd_nicdiag_watch_devx(struct rte_pmd_nicdiag *handle,
						  struct ibv_context *context,
						  struct mlx5dv_devx_obj *object,
						  enum rte_pmd_nicdiag_object type,
						  uint32_t number);

/**
 * Drain one port's QP error FIFO on a Gaudi. Only the model has tried this.
 *
 * @param entries
 *   Its 1,024 little-endian words. This is also the object to unwatch.
 * @param producer
 *   The register that the device advances, from 0 to 1023, read in host order.
 * @param consumer
 *   The register that nicdiag advances.
 * @return
 *   As rte_pmd_nicdiag_watch_qp(), or -ERANGE if an index is out of range.
 */
__rte_experimental int rte_pmd_nicdiag_watch_gaudi(struct rte_pmd_nicdiag *handle, uint16_t port,
						   const volatile uint32_t *entries,
						   const volatile uint32_t *producer,
						   volatile uint32_t *consumer);

/**
 * Stop watching an object, which must be done before it is destroyed.
 *
 * @return
 *   0; -ENOENT if it is not watched; or -ETIMEDOUT if the firmware has not answered a query of it.
 *   It is then still in use: try again later.
 */
__rte_experimental int rte_pmd_nicdiag_unwatch(struct rte_pmd_nicdiag *handle,
					       const volatile void *object);

/** One finding. A signed number is -1, and a name is "", where the record has no such value. */
struct rte_pmd_nicdiag_record {
	uint64_t seq; /**< From 1, over all kinds. */
	uint64_t missed; /**< Records that were overwritten before this one could be read. */
	uint64_t time_ns; /**< Wall clock, since the epoch. */
	int64_t ticks; /**< The device's clock. */
	const char *kind; /**< "fw", "qp_error", "event", "health", "gap" and so on. */
	const char *cause; /**< Of a QP error, such as "remote_access", or of a gap. */
	const char *side; /**< "requester", "responder" or "unknown". */
	const char *source; /**< Where a QP error was seen, such as "wc". */
	int64_t vendor_syndrome;
	int32_t qpn;
	int32_t syndrome;
	int32_t wc_status;
	uint32_t flushes; /**< Folded under a QP error so far. */
	uint8_t approximate; /**< The time is. */
	uint8_t model; /**< The device is the model. */
	uint8_t level; /**< syslog's: 3 is an error, and less is worse. */
	uint8_t has_wr_id;
	int32_t port_id; /**< DPDK's port and queue, of a QP error or a recovery. */
	int32_t queue_id;
	uint64_t wr_id; /**< Of the work request that failed, if has_wr_id is 1. */
	uint8_t reserved[40];
	char text[1024]; /**< The message, or one line about the record; printable ASCII. */
};

/** A reader's place. All zeros is before the oldest record. */
struct rte_pmd_nicdiag_cursor {
	uint64_t opaque[16];
};

/**
 * Copy the records that follow a cursor, and advance it.
 *
 * @return
 *   How many were copied, up to @p count.
 */
__rte_experimental int rte_pmd_nicdiag_read(struct rte_pmd_nicdiag *handle,
					    struct rte_pmd_nicdiag_cursor *cursor,
					    struct rte_pmd_nicdiag_record *records, uint16_t count);

/** Runs on one of nicdiag's threads, which has a stack of 1 MiB. Later records wait for it. */
typedef void (*rte_pmd_nicdiag_callback)(const struct rte_pmd_nicdiag_record *record, void *arg);

/**
 * Set the function that gets every record from now on. The former one has returned by then, unless
 * it is the caller.
 *
 * @param callback
 *   NULL for none.
 * @return
 *   0, or -ENOSPC if the device has eight other callbacks.
 */
__rte_experimental int rte_pmd_nicdiag_set_callback(struct rte_pmd_nicdiag *handle,
						    rte_pmd_nicdiag_callback callback, void *arg);

/** The cause of a fault, with its evidence and the next step. All text is printable ASCII. */
struct rte_pmd_nicdiag_diagnosis {
	const char *cause; /**< Such as "link_errors". The names stay valid for ever. */
	const char *where; /**< Who must act: application, host, nic, link, fabric or peer. */
	const char *confidence; /**< "certain", "likely" or "possible". */
	uint64_t since_ns; /**< When it began, on the wall clock. */
	int64_t qpn; /**< The first queue that failed, or -1. */
	uint32_t id; /**< The same when it begins and when it ends. */
	uint8_t level; /**< syslog's: 3 is an error, and less is worse. */
	uint8_t active; /**< 1 while it holds. */
	uint8_t reserved[82];
	char host[64]; /**< The one at fault, or "" if that is not known. */
	char device[64];
	char summary[1024];
	char evidence[1024];
	char effects[1024]; /**< What else it explains, or "". */
	char action[1024];
};

/**
 * Copy the active diagnoses, the gravest first.
 *
 * @return
 *   How many are active. If that is more than @p count, only the first @p count were copied.
 */
__rte_experimental int rte_pmd_nicdiag_diagnoses(struct rte_pmd_nicdiag *handle,
						 struct rte_pmd_nicdiag_diagnosis *diagnoses,
						 uint16_t count);

/** Runs as an rte_pmd_nicdiag_callback does. */
typedef void (*rte_pmd_nicdiag_diagnosis_callback)(
	const struct rte_pmd_nicdiag_diagnosis *diagnosis, void *arg);

/**
 * Set the function that is called when a diagnosis begins, becomes graver or ends. To miss none,
 * set it and then call rte_pmd_nicdiag_diagnoses() for those that have begun already.
 *
 * @return
 *   As rte_pmd_nicdiag_set_callback().
 */
__rte_experimental int
rte_pmd_nicdiag_set_diagnosis_callback(struct rte_pmd_nicdiag *handle,
				       rte_pmd_nicdiag_diagnosis_callback callback, void *arg);

#ifdef __cplusplus
}
#endif

#endif /* RTE_PMD_NICDIAG_H */
