/* SPDX-License-Identifier: BSD-3-Clause */

/* Where a subcommand's document goes: standard output, or a file that appears whole. */

#ifndef OUTPUT_H
#define OUTPUT_H

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

#define OUTPUT_PRIVATE 0600
#define OUTPUT_PUBLIC 0644

struct output {
	FILE *file;
	const char *path;
	char draft[PATH_MAX];
};

/* Both return an exit status. A @path of NULL or "-" is standard output. */
int output_open(struct output *output, const char *path, mode_t mode);
int output_finish(struct output *output);

#endif /* OUTPUT_H */
