/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reads a port's link, its counters, its module and its PCIe slot, and judges nothing.
 *
 * Most things can be read in two ways, which give the same readings: from firmware's registers
 * through a DevX context, and from the kernel, through ethtool and sysfs. The kernel's way is taken
 * for whatever the registers do not give. $SYSFS_PATH stands for /sys.
 */

#ifndef LINK_H
#define LINK_H

#include "devx.h"
#include "host.h"

enum link_topic {
	LINK_TOPIC_PORT,
	LINK_TOPIC_MODULE,
	LINK_TOPIC_SLOT,
};

/* What is known about a reading, or about one for each lane or priority. */
struct link_reading {
	const char *prefix;
	const char *name; /* ethtool's or sysfs's where it has one; a # stands for a digit */
	const char *meaning; /* NULL if lib/fault has it */
	const char *unit; /* or NULL */
	const char *scope;
	enum link_topic topic;
	bool gauge;
	bool xstat;
};

#define LINK_NAME_SIZE 40
#define LINK_MAX_VALUES 80
#define LINK_MAX_STEPS 20

struct link_value {
	const struct link_reading *reading;
	char name[LINK_NAME_SIZE];
	uint64_t value; /* a gauge's is an int64_t */
	bool wraps; /* at 32 bits */
};

/* Values that were read together. One that the step gave before, but not now, no longer exists. */
struct link_batch {
	unsigned int step; /* below LINK_MAX_STEPS */
	uint64_t period_ns; /* until the next batch of that step */
	bool restarted; /* the device has counted from 0 since the step's last batch */
	unsigned int count;
	struct link_value values[LINK_MAX_VALUES];
};

struct link_sink {
	void (*batch)(struct link_sink *sink, const struct link_batch *batch);
	/* @text is printable. It is empty if the fact no longer holds. */
	void (*fact)(struct link_sink *sink, const char *name, const char *text);
	/* What cannot be read of @subject, a string constant, and why. NULL if all of it can. */
	void (*unseen)(struct link_sink *sink, const char *subject, const char *problem);
	/* Brackets a call in which the kernel waits for firmware; @what is NULL at the end. */
	void (*waiting)(struct link_sink *sink, const char *what);
};

/* Reads one topic of one device. One thread at a time may use it. */
struct link_reader;

/* Returns NULL if there is no memory. */
struct link_reader *link_reader_create(enum link_topic topic, uint64_t interval_ns,
				       struct link_sink *sink);
/* Takes NULL. */
void link_reader_destroy(struct link_reader *reader);
/*
 * Call this each time that the device arrives. @device is all zeros for a model in the process.
 * @was_reset is believed only where the port's counters do not say how long they have run.
 */
void link_reader_start(struct link_reader *reader, const struct host_device *device,
		       bool was_reset);
/*
 * Reads what is due, and returns when to call again. Times are monotonic. @devx may be NULL, and
 * may differ from call to call. The slot's reader never uses it, and never waits for firmware.
 */
uint64_t link_reader_poll(struct link_reader *reader, struct devx *devx, uint64_t now);
/* An event has said that the link or the module changed, so the next poll looks at once. */
void link_reader_hurry(struct link_reader *reader);

/*
 * The packets that have left the function's vport, less those that the kernel's own interface
 * sent. Only its changes mean anything.
 */
int link_packets_sent(struct devx *devx, const struct host_device *device, uint64_t *packets,
		      struct util_error *error);

#endif /* LINK_H */
