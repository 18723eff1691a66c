/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The hosts of the input, with their addresses, devices and clocks.
 *
 * A line that names no host belongs to a stand-in for its file or its rank. Once all is read,
 * hosts_resolve() works out which host each stand-in is.
 */

#ifndef EXPLAIN_HOSTS_H
#define EXPLAIN_HOSTS_H

#include "finding.h"
#include "table.h"

#define MAX_HOSTS 100000 /* with the stand-ins */
#define MAX_DEVICES_OF_A_HOST 256

/* The names of one port. Any may be empty. */
struct device_names {
	char ibdev[sizeof(((struct diagnosis_subject *)0)->device)];
	char netdev[sizeof(((struct diagnosis_subject *)0)->netdev)];
	char pci[sizeof(((struct diagnosis_subject *)0)->pci)];
};

struct device {
	uint64_t key;
	struct host *host;
	struct device_names names;
	struct device *next; /* of the same host, once resolved */
};

struct host {
	uint64_t key;
	char name[FINDING_TEXT_SIZE]; /* empty for a file's stand-in */
	char *path; /* of a file's stand-in */
	struct host *file; /* of a rank's stand-in */
	struct host *same_as;
	struct host *named; /* the host that a file's other lines name */
	bool names_several;
	bool has_log;
	int64_t last_wall_ns[WALL_UTC + 1];
	struct moment both_clocks; /* the last line that has wall time and boot time */
	struct device *devices;
	uint32_t number; /* from 1, once it has a place in the answer */
};

struct hosts {
	struct table hosts;
	struct table addresses;
	struct table devices;
	struct host *last_found;
	uint64_t refused; /* hosts, addresses and devices past the limits */
	size_t file_count;
	bool zone_known;
	int64_t zone_ns; /* local time less UTC, as some line shows it */
	int64_t latest_ns; /* of the stamps that have a year */
};

void hosts_init(struct hosts *hosts);
void hosts_free(struct hosts *hosts);

/* Each returns NULL past MAX_HOSTS. A name's case and domain do not count. */
struct host *hosts_get(struct hosts *hosts, const char *name, size_t length);
struct host *hosts_get_rank(struct hosts *hosts, struct host *file, uint64_t rank);
struct host *hosts_add_file(struct hosts *hosts, const char *path);
struct host *hosts_find(const struct hosts *hosts, const char *name, size_t length);

/* Notes that a line of @stand_in's file or rank names @host. */
void host_note_name(struct host *stand_in, struct host *host);
/* The host that a finding is of: the one that it names, or else its line's. */
struct host *hosts_of_finding(struct hosts *hosts, const struct finding *finding);
/* Learns the address and the names of a device that @finding shows. */
void hosts_learn(struct hosts *hosts, const struct finding *finding);
void hosts_add_address(struct hosts *hosts, struct host *host, const char *text,
		       const struct device_names *names);
struct device_names device_names_of(const struct finding *finding);
/* Whether a word with a digit in it is a usual name of a device, and so of no host. */
bool is_device_name(const char *word);

void hosts_resolve(struct hosts *hosts);

/* The rest need hosts_resolve(). */

struct host *host_real(struct host *host);
/* Whose address this is, or NULL. @names may be NULL, and otherwise gets the device's. */
struct host *hosts_by_address(const struct hosts *hosts, const char *text,
			      struct device_names *names);
/* The Mellanox device of @host that has one of these names, or NULL. */
const struct device *host_device(const struct host *host, const struct device_names *names);
/* Nanoseconds since 1970, or 0 if the time of day is not known. */
int64_t hosts_wall_time(const struct hosts *hosts, const struct host *host, struct moment moment);

/* paths.c: gives each file's stand-in its host. */
void paths_resolve(struct hosts *hosts);

#endif /* EXPLAIN_HOSTS_H */
