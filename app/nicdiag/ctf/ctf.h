/* SPDX-License-Identifier: BSD-3-Clause */

/* A journal as a CTF trace, with the events and fields of the plugin's tracepoints. */

#ifndef CTF_H
#define CTF_H

#include "journal.h"

/*
 * Writes the records that @wanted accepts into @directory, which must be new or empty. Returns how
 * many events that made, or a negative errno.
 */
int ctf_write(const char *directory, const struct journal *journal,
	      bool (*wanted)(void *arg, const struct record *record), void *arg,
	      struct util_error *error);

#endif /* CTF_H */
