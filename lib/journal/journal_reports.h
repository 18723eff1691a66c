/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What only the monitor needs of its journal: the error FIFO, which lies in the mapped file so that
 * a reported error outlives a crash, and the upkeep of that file.
 */

#ifndef JOURNAL_REPORTS_H
#define JOURNAL_REPORTS_H

#include "fifo.h"
#include "journal.h"

#define JOURNAL_REPORTS 4096
#define JOURNAL_MAX_HELD 256

enum journal_report_form {
	JOURNAL_REPORT_LOST, /* it went with a file that was truncated */
	JOURNAL_REPORT_DECODED,
	JOURNAL_REPORT_WC,
	JOURNAL_REPORT_CQE,
	JOURNAL_REPORT_CQE_AND_WQE,
};

/* An item of the FIFO. Its writer is in a packet path, so it only copies what it has. */
struct journal_report {
	uint64_t cycles;
	uint64_t form;
	union {
		struct fault_error error;
		struct {
			uint64_t wr_id;
			uint32_t status;
			uint32_t vendor_err;
			uint32_t qpn;
			uint8_t vendor;
			uint8_t side;
		} wc;
		struct {
			uint8_t cqe[FAULT_RAW_SIZE];
			uint8_t wqe[FAULT_RAW_SIZE];
		};
	};
};

/* One moment on the reporters' cycle counter and on both clocks. */
struct journal_clock {
	uint64_t cycles;
	uint64_t time_ns;
	uint64_t monotonic_ns;
	double ns_per_cycle;
};

/* Sets up @fifo with its slots in the file. Each stays valid as long as the other. */
void journal_attach_reports(struct journal *journal, struct fifo *fifo);
/* Makes a QP error's record, dated by @clock. Returns false if the report is unusable. */
bool journal_decode_report(const struct journal_report *report, const struct journal_clock *clock,
			   struct record *record);

/* The next three are the writer's. */

/* Pops the FIFO's oldest item, once its record has been appended or held. */
void journal_pop_report(struct journal *journal);
/* Keeps an error that is not to be appended yet. Returns a place for journal_set_flushes(). */
uint64_t journal_hold(struct journal *journal, unsigned int index, struct record *record);
/* Call it after the error has been appended. */
void journal_release(struct journal *journal, unsigned int index);

/* Whether the thread that created a journal had SIGBUS blocked, as its siblings then have too. */
extern atomic_bool journal_sigbus_blocked;
void journal_unblock_sigbus(void);

/*
 * Call it before an application's thread touches the mapping. The kernel kills a process whose
 * thread faults with SIGBUS blocked, so such a thread needs one system call in its life.
 */
static inline void
journal_prepare_thread(void)
{
	if (atomic_load_explicit(&journal_sigbus_blocked, memory_order_relaxed))
		journal_unblock_sigbus();
}

/* The rest is for one thread that may block, about once a second. */

/* Shows that the writer runs, and lets a later reader date the reports that were never polled. */
void journal_set_clock(struct journal *journal, const struct journal_clock *clock);
/*
 * Looks whether the file has been truncated, moved or removed, or has run out of disk. Returns 0 if
 * all is well, 1 if a new file is ready for journal_repair(), or else a negative errno.
 */
int journal_check(struct journal *journal, struct util_error *error);
/* Moves to that file, with all that is left. Nothing may be appended meanwhile. */
int journal_repair(struct journal *journal, struct util_error *error);

#endif /* JOURNAL_REPORTS_H */
