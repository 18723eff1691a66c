/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A forked child inherits what libmlx5 opens and maps, and so would keep the device's context alive
 * after the application has ended. libmlx5 does not say what those are, so we compare the
 * process's lists from before and after the call.
 */

#ifndef DEVX_HOLDINGS_H
#define DEVX_HOLDINGS_H

#include <stdbool.h>

#define HOLDINGS_MAX_FDS 4

struct holdings {
	const char *word; /* part of the names of the files that matter */
	char *before;
	int fds[HOLDINGS_MAX_FDS];
	unsigned int fd_count;
};

/* Call this before libmlx5 opens the device, and holdings_claim() afterwards, even if it failed. */
void holdings_begin(struct holdings *holdings, const char *word);
/* Keeps the new mappings from a forked child, and with @descriptors the new descriptors too. */
void holdings_claim(struct holdings *holdings, bool descriptors);
/* Call this before libmlx5 closes the device. */
void holdings_release(struct holdings *holdings);

/* Calls @visit with each descriptor of the process and its file's name, until that returns true. */
bool holdings_visit_fds(bool (*visit)(void *arg, int fd, const char *name), void *arg);

#endif /* DEVX_HOLDINGS_H */
