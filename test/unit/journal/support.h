/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SUPPORT_H
#define SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "journal_format.h"

/* Each test runs in an empty directory of its own, on tmpfs as DPDK's runtime directory is. */
#define PATH "test.journal"
#define JOURNAL_TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

int enter_scratch(void **state);
int leave_scratch(void **state);

struct journal *must_create(void);
struct journal *must_open(const char *path);

/* Runs @body in a child, and returns its wait status. */
int run_child(int (*body)(uint64_t), uint64_t argument);
/* Reports a failed completion as an application's thread does. */
void report_wc(struct journal *journal, uint32_t qpn, uint32_t status);

uint64_t mix(uint64_t value);

/* Fills in the record that a test writes as number @seq, and returns the ring that it is for. */
enum ring_index make_record(uint64_t seq, struct record *record);
/* Fills in a counter's rise at @second. */
void make_rise(struct record *record, const char *name, uint64_t second, uint64_t value,
	       uint64_t delta);
/* Appends records @first to @last. */
void append_records(struct journal *journal, uint64_t first, uint64_t last);
/* Whether every byte is what make_record() gives for that number. */
bool is_whole(const struct record *record);
/* Reads every record, checking that each is whole and in order. Returns how many there were. */
uint64_t read_all(const struct journal *journal, struct journal_loss *loss);

#endif /* SUPPORT_H */
