/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parts of dpdk-nicdiag doctor share. */

#ifndef DOCTOR_H
#define DOCTOR_H

#include <limits.h>

#include "cli.h"
#include "host.h"

#define DOCTOR_MODEL "model"
#define DOCTOR_TEXT_SIZE 1024

struct doctor_options {
	const char *device; /* NULL for all */
	const char *plugin;
	const char *application;
	const char *scenario;
	bool json;
	bool self_test;
	bool write;
	bool take_tracer;
};

enum check_status {
	CHECK_OK,
	CHECK_NOTE,
	CHECK_WARNING, /* the plugin will run with less, or a setting will cause trouble */
	CHECK_FAILED,
};

/* The findings so far. As text, each is printed at once: the next check may hang. */
struct checks {
	json_t *list; /* NULL for text */
	const char *subject;
	unsigned int failures;
};

/* Starts the checks of the host, or of one device. */
void checks_begin(struct checks *checks, const char *subject);
/* Every warning and failure has a @remedy; other findings have NULL. */
void checks_add(struct checks *checks, enum check_status status, const char *name,
		const char *remedy, const char *format, ...) UTIL_PRINTF(5);
/* The text, made printable, as a JSON string. */
json_t *doctor_text(const char *format, ...) UTIL_PRINTF(1);

/* Returns whether the program has DPDK linked statically, and so cannot load the plugin. */
bool check_application(struct checks *checks, const char *path);
/* Maps a regular file, or returns NULL and sets errno. The caller unmaps it. */
void *doctor_map(const char *path, size_t *size);
/* Returns in @load the path that EAL needs after -d; it is empty if EAL needs none. */
void check_plugin(struct checks *checks, const char *path, char load[PATH_MAX]);
void check_host(struct checks *checks, const struct host_device *devices, int count);
/* @devices are all that the host has. @ports are their states, as `status` has them. */
void check_device(struct checks *checks, const struct host_device *device,
		  const struct host_device *devices, int count, const json_t *ports);
void check_settings(struct checks *checks, const struct host_device *device,
		    const struct host_device *devices, int count);

const char *doctor_device_name(const struct host_device *device);
/* The EAL arguments for each usable device, or for the model if there is none. */
json_t *advice_make(const struct host_device *devices, int count, const char *load);
void advice_print(const json_t *advice);

int self_test(const struct doctor_options *options);

#endif /* DOCTOR_H */
