/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "evidence.h"
#include "kernel_line.h"
#include "scanner.h"

struct kernel_lines {
	struct finding_sink sink;
	kernel_line_callback *callback;
	void *arg;
	struct hosts hosts;
	struct scanner *scanner;
};

static void
take(struct finding_sink *sink, const struct finding *finding)
{
	struct kernel_lines *lines = UTIL_CONTAINER(sink, struct kernel_lines, sink);
	const struct device_names *names;
	struct observation observation;
	struct evidence evidence;
	const char *device;

	if (!evidence_from_finding(&evidence, finding) || evidence.form != EVIDENCE_SIGNAL ||
	    evidence.signal == SIGNAL_STARTED)
		return;
	names = &evidence.names;
	device = names->pci[0] != '\0'	    ? names->pci
		 : names->netdev[0] != '\0' ? names->netdev
					    : names->ibdev;
	observation = evidence_observation(&evidence);
	if (*device != '\0')
		lines->callback(lines->arg, device, &observation);
}

struct kernel_lines *
kernel_lines_new(kernel_line_callback *callback, void *arg)
{
	struct kernel_lines *lines = malloc(sizeof(*lines));
	struct util_error error;

	if (lines == NULL)
		return NULL;
	*lines = (struct kernel_lines){{take}, callback, arg};
	hosts_init(&lines->hosts);
	lines->scanner = scanner_new(&lines->hosts, &lines->sink, &error);
	if (lines->scanner != NULL)
		return lines;
	free(lines);
	return NULL;
}

void
kernel_lines_add(struct kernel_lines *lines, const char *text)
{
	FILE *file = *text != '\0' ? fmemopen((void *)(uintptr_t)text, strlen(text), "r") : NULL;
	struct util_error error;

	if (file == NULL)
		return;
	scan_file(lines->scanner, file, "the kernel's log", &error);
	fclose(file);
	/* Nothing is kept from line to line, so memory does not grow. */
	hosts_free(&lines->hosts);
	hosts_init(&lines->hosts);
	table_clear(&lines->scanner->pending.seen);
}

void
kernel_lines_free(struct kernel_lines *lines)
{
	if (lines == NULL)
		return;
	scanner_free(lines->scanner);
	free(lines);
}
