/* SPDX-License-Identifier: BSD-3-Clause */

/* The checks of the program `api`, which runs the one that its command line names. */

#ifndef CHECKS_H
#define CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ethdev_driver.h>
#include <infiniband/verbs.h>
#include <rte_pmd_nicdiag.h>

#define PATIENCE_MS 60000

#define WAIT_FOR(condition) \
	for (int waited = 0; !(condition); usleep(1000)) \
	assert_true(waited++ < PATIENCE_MS)

/* What follows the check's name on the command line, or NULL. */
extern const char *check_argument;
extern struct rte_pmd_nicdiag *diag;

uint64_t xstat(uint16_t port, const char *name);
int report(enum ibv_wc_status status, uint32_t qpn);

/* hotplug.c */
void plug_and_unplug(void **state);

/* harm.c */
void the_shared_service_lcore_can_be_stopped(void **state);
void exit_in_a_handler_on_the_service_lcore(void **state);
void exit_in_a_handler_during_an_xstats_read(void **state);
void a_child_can_call_rte_exit(void **state);
void leave_a_helper_behind(void **state);
void a_daemon_is_not_called_healthy(void **state);
void emit_events_until_killed(void **state);
void an_unread_standard_error_blocks_nobody(void **state);

#endif /* CHECKS_H */
