/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A software ConnectX. It sees what a device sees: commands, its BAR, and memory through DMA.
 * A scenario says what it does and when; doc/model.md has the language.
 *
 * Any thread may call any function, and several models can exist at once.
 */

#ifndef MODEL_H
#define MODEL_H

#include "encoder.h"
#include "util.h"

#define MODEL_BAR_SIZE (32u << 20)
#define MODEL_PAGE_SIZE 4096u
#define MODEL_EQE_SIZE 64
#define MODEL_VECTORS 16
/* The EQ that stands for the kernel's own: what is posted to it goes to model_host.event. */
#define MODEL_HOST_EQN 1

struct model;

/* What a real device's user would learn from the kernel, not from the device. */
enum model_notice {
	/* Every object is gone, commands fail with -ENODEV and the BAR reads as all ones. */
	MODEL_REMOVED,
	MODEL_RETURNED,
	/* The event channels are to report an overflow. */
	MODEL_EVENTS_LOST,
};

/*
 * What the model is plugged into. Any member may be NULL. The calls are made with the model
 * locked, from whichever thread drives it, and must not call the model.
 */
struct model_host {
	/*
	 * Returns where the device address @address lies, or NULL if nothing is mapped there. The
	 * result is used up to the end of that page. By default, addresses are this process's.
	 */
	void *(*map)(void *context, uint64_t address);
	/* An armed EQ has entries. */
	void (*interrupt)(void *context, unsigned int vector);
	/* Receives every event, as the kernel's EQs would, whether or not another EQ takes it. */
	void (*event)(void *context, const uint8_t eqe[MODEL_EQE_SIZE]);
	void (*notice)(void *context, enum model_notice notice);
	/* Receives a line for each refused command and each action that could not be done. */
	void (*log)(void *context, const char *line);
	/* Receives a copy of each block that is written to the trace buffer. */
	void (*trace_block)(void *context, const void *block);
	void *context;
	void *log_context;
	/* Doorbells come through model_bar_write(). If not, the model polls doorbell records. */
	bool traps_doorbells;
};

/* The model behind a device of devx_module_create(), for a test that links this library. */
struct devx_module;
struct model *model_of(struct devx_module *module);

/* Life cycle: create, load a scenario, then either start or keep polling. */

struct model *model_create(const struct model_host *host);
/* Ends the thread and fails the commands that hang, waiting for their callers to leave. */
void model_destroy(struct model *model);

/*
 * Adds a scenario, whose time starts now. Its lines up to the first that waits take effect before
 * this returns. A NULL @path is the default scenario. On failure nothing has changed.
 */
int model_load(struct model *model, const char *path, struct util_error *error);
int model_load_text(struct model *model, const char *text, size_t length, struct util_error *error);
/* Runs one line of a scenario. Unless it says when, or sets a pace, it is done on return. */
int model_run(struct model *model, const char *line, struct util_error *error);

/* Starts a thread that calls model_poll() and sleeps in between. */
int model_start(struct model *model, struct util_error *error);
/* Ends that thread at once. Commands still work, and those that hang go on hanging. */
void model_stop(struct model *model);
/* Does a bounded amount of due work. Returns the nanoseconds until more is due, or UINT64_MAX. */
uint64_t model_poll(struct model *model);

/* The device's interfaces. */

/*
 * Executes a command for the uid in its header. Returns 0 with firmware's status and syndrome in
 * @out, or -ENODEV if the device is removed or destroyed. It blocks while firmware hangs.
 */
int model_command(struct model *model, const void *in, size_t in_size, void *out, size_t out_size);

/* Accesses the big-endian word at @offset of BAR 0; values are in host order. */
uint32_t model_bar_read(struct model *model, uint32_t offset);
void model_bar_write(struct model *model, uint32_t offset, uint32_t value);

/*
 * For a host that cannot trap writes: a page of memory that stands for an allocated UAR, whose EQ
 * doorbells the model samples. It lasts as long as the model. NULL if there is no such UAR.
 */
void *model_uar_page(struct model *model, uint32_t uar);

/*
 * CREATE_UMEM for memory at consecutive device addresses, with its exact bounds.
 * It blocks like a command, and returns firmware's status or -ENODEV.
 */
int model_umem_create(struct model *model, uint16_t uid, uint64_t address, uint64_t size,
		      uint32_t *id);

/* Inspection. */

/* Lists what the model has done and its present state, by name. @fields must not call the model. */
void model_tallies(struct model *model, struct util_fields *fields);
/* Returns one numeric tally, or UINT64_MAX if there is none of that name. */
uint64_t model_tally(struct model *model, const char *name);

/* Returns the value of a switch, or UINT64_MAX if there is none of that name. */
uint64_t model_setting(struct model *model, const char *name);

/* Gaudi's QP error FIFO. The model stores entries, then the producer index with release order. */

#define MODEL_GAUDI_PORTS 10
#define MODEL_GAUDI_ENTRIES 1024

struct model_gaudi_fifo {
	/* Little-endian. */
	uint32_t entries[MODEL_GAUDI_ENTRIES];
	/* The index registers, in host order. */
	uint32_t producer;
	uint32_t consumer;
};

/* Lasts as long as the model. NULL if there is no such port. */
struct model_gaudi_fifo *model_gaudi_fifo(struct model *model, unsigned int port);

#endif /* MODEL_H */
