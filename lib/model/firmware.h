/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the model's parts share. A part is one job of the firmware: it lists its commands,
 * registers, actions, switches and tallies in tables. Everything here runs with the model locked.
 */

#ifndef MODEL_FIRMWARE_H
#define MODEL_FIRMWARE_H

#include <sys/queue.h>

#include "model.h"
#include "prm.h"

#define MODEL_NEVER UINT64_MAX
#define MODEL_CQE_SIZE 64

/* Commands and registers. A handler returns 0, or the result of model_refuse(). */

struct model_request {
	const void *in;
	size_t in_size;
	/* Zeroed. The status and the syndrome are filled in after the handler. */
	void *out;
	size_t out_size;
	uint16_t opcode;
	uint16_t op_mod;
	uint16_t uid;
	/* The table's @kind, for handlers that serve several kinds of object. */
	int kind;
	/* Destroyed again if the command is refused. */
	struct model_object *created;
	int status;
	const char *refusal;
	/* 0 for the one that stands for @refusal. */
	uint32_t syndrome;
};

/* Returns @status. The syndrome is derived from @reason, a literal that also goes to the log. */
int model_refuse(struct model_request *request, int status, const char *reason);

struct model_opcode {
	uint16_t opcode;
	/* The least sizes of the mailboxes, or 0 for the bare header of 16 bytes. */
	uint16_t in_size;
	uint16_t out_size;
	/* NULL accepts the command and answers with zeros. */
	int (*handle)(struct model *model, struct model_request *request);
	int kind;
};

struct model_access {
	struct model_request *request;
	/* Starts as a copy of the input, and becomes the reply. */
	void *data;
	size_t size;
	bool write;
};

#define MODEL_READ_ONLY true

struct model_register {
	uint16_t id;
	/* The least size of the data. */
	uint16_t size;
	/* NULL leaves the data as it is. */
	int (*access)(struct model *model, struct model_access *access);
	bool read_only;
};

/* Objects. Each kind's structure begins with a struct model_object. */

enum model_kind {
	MODEL_UCTX,
	MODEL_PD,
	MODEL_UAR,
	MODEL_XRCD,
	MODEL_TRANSPORT_DOMAIN,
	MODEL_UMEM,
	MODEL_MKEY,
	MODEL_EQ,
	MODEL_CQ,
	MODEL_Q_COUNTER,
	MODEL_TIS,
	MODEL_TIR,
	MODEL_RQT,
	MODEL_FLOW_TABLE,
	MODEL_FLOW_GROUP,
	MODEL_FLOW_COUNTER,
	/* The kinds from here on share one space of numbers. */
	MODEL_QP,
	MODEL_SQ,
	MODEL_RQ,
	MODEL_RMP,
	MODEL_XRC_SRQ,
	MODEL_DCT,
	MODEL_KINDS,
};

#define MODEL_MAX_USES 8

struct model_object {
	enum model_kind kind;
	uint32_t id;
	uint16_t uid;
	/* Called before the object is freed. At a reset, other objects may be gone already. */
	void (*release)(struct model *model, struct model_object *object);

	unsigned int users;
	unsigned int use_count;
	struct model_object *uses[MODEL_MAX_USES];
	uint64_t *pages;
	LIST_ENTRY(model_object) bucket_link;
	TAILQ_ENTRY(model_object) kind_link;
};

/* A call that takes a request and returns NULL has refused it: return request->status. */

/* Returns @size zeroed bytes, and puts the new number in the reply. */
void *model_object_create(struct model *model, struct model_request *request, enum model_kind kind,
			  size_t size);
/* Returns the object that a query, modify or destroy command names, if it is the caller's. */
void *model_object_named(struct model *model, struct model_request *request, enum model_kind kind);
/* Returns an object that the one being created refers to, and keeps it from being destroyed. */
void *model_object_use(struct model *model, struct model_request *request, enum model_kind kind,
		       uint32_t id);
void *model_object_find(const struct model *model, enum model_kind kind, uint32_t id);
/* The objects of a kind, oldest first. */
void *model_object_first(const struct model *model, enum model_kind kind);
void *model_object_next(const void *object);

/* Handlers for an object of the table's kind: one that is only a number, and any destroy. */
int model_handle_alloc(struct model *model, struct model_request *request);
int model_handle_destroy(struct model *model, struct model_request *request);

/* DMA. An access outside its area or the host's memory fails, and is tallied. */

struct model_area {
	/* NULL if the area lies at consecutive device addresses, from @start. */
	const uint64_t *pages;
	unsigned int page_shift;
	uint64_t start;
	uint64_t size;
};

/* Where a create command puts a ring: in a umem, or in the pages listed from @pages_offset on. */
struct model_placement {
	bool in_umem;
	uint32_t umem_id;
	/* Into the umem, or into the first page. */
	uint64_t offset;
	size_t pages_offset;
	/* In units of MODEL_PAGE_SIZE. */
	unsigned int log_page_size;
};

/* These set up an area of the object being created, and return a handler's result. */
int model_area_place(struct model *model, struct model_request *request, struct model_area *area,
		     const struct model_placement *placement, uint64_t size);
/* @address is an offset into the umem, or else a device address. */
int model_area_place_doorbell(struct model *model, struct model_request *request,
			      struct model_area *area, bool in_umem, uint32_t umem_id,
			      uint64_t address);

bool model_area_read(struct model *model, const struct model_area *area, uint64_t offset,
		     void *data, size_t size);
bool model_area_write(struct model *model, const struct model_area *area, uint64_t offset,
		      const void *data, size_t size);
/* Loads big-endian word @index of a doorbell record, before the reads that follow; 0 on failure. */
uint32_t model_doorbell_record(struct model *model, const struct model_area *area,
			       unsigned int index);

/* Access through a memory key of protection domain @pd. False is a local protection error. */
bool model_key_read(struct model *model, uint32_t key, uint32_t pd, uint64_t address, void *data,
		    size_t size);
bool model_key_write(struct model *model, uint32_t key, uint32_t pd, uint64_t address,
		     const void *data, size_t size);

/* Completions, events and counters. */

struct model_cq;

/* Whether another CQE fits, going by the doorbell record. */
bool model_cq_has_room(struct model *model, struct model_cq *cq);
/* Sets the owner bit and writes @cqe. A full CQ overruns: it raises its error and takes no more. */
bool model_cq_post(struct model *model, struct model_cq *cq, uint8_t cqe[MODEL_CQE_SIZE]);

struct model_error_cqe {
	bool responder;
	uint8_t syndrome;
	uint8_t vendor_syndrome;
	uint8_t hw_syndrome;
	uint8_t wqe_opcode;
	uint16_t wqe_counter;
	uint32_t queue; /* an RQ gives a flow tag instead */
	uint32_t user_index;
	/* The Q counter set that counts it, or 0. */
	uint8_t counter_set;
};

/* Posts an error CQE, and counts it in the tallies and the Q counters. */
void model_cq_post_error(struct model *model, struct model_cq *cq,
			 const struct model_error_cqe *error);

/* Raises an event of @type about a QP, SQ, RQ, RMP or DCT. */
void model_raise_queue_event(struct model *model, uint8_t type, const struct model_object *queue);
/* Raises the port change event. */
void model_raise_port_event(struct model *model, bool up);

/* Adds to a counter by the name that scenarios use. A Q counter changes in @set alone. */
void model_count(struct model *model, const char *name, uint8_t set, uint64_t amount);
/* Adds what has accrued since the last call. Call it before a counter is read or a rate changes. */
void model_counters_catch_up(struct model *model);
/* These two are for a part's grow(): what @rate a second has come to, and adding that. */
uint64_t model_accrued(const struct model *model, uint64_t rate);
void model_grow(struct model *model, const char *name, uint64_t rate);

/* Scenarios. A line is an action's name, then its values: bare at first, or as NAME=VALUE. */

enum model_type {
	/* Decimal, or hex after 0x, up to @max. */
	MODEL_NUMBER,
	/* With a unit; the value is in nanoseconds. */
	MODEL_DURATION,
	/* on or off. The bare name means on. */
	MODEL_FLAG,
	/* One of @choices, or a number up to @max if that is not 0. */
	MODEL_CHOICE,
	/* Any bytes, quoted if need be. An action has at most one. */
	MODEL_TEXT,
};

struct model_choice {
	const char *name;
	uint64_t value;
};

struct model_parameter {
	const char *name;
	enum model_type type;
	uint64_t max;
	uint64_t initial;
	const struct model_choice *choices;
};

/* A rate per second and a share of the time, for which `off` means 0. */
extern const struct model_choice model_off[];
/* clang-format off */
#define MODEL_RATE(name) {name, MODEL_CHOICE, UINT64_C(1000000000000), 0, model_off}
#define MODEL_PERCENT {"percent", MODEL_CHOICE, 100, 0, model_off}
/* clang-format on */

#define MODEL_MAX_PARAMETERS 12

struct model_arguments {
	/* In the order of the action's parameters. */
	uint64_t values[MODEL_MAX_PARAMETERS];
	bool given[MODEL_MAX_PARAMETERS];
	/* Terminated; NULL if not given. */
	char *text;
	size_t text_length;
	/* Where an action that cannot be done says why. */
	struct util_error *error;
};

struct model_action {
	/* One word or two. */
	const char *name;
	int (*run)(struct model *model, const struct model_arguments *arguments);
	/* How many of the parameters, from the first, must be given. */
	unsigned int required;
	struct model_parameter parameters[MODEL_MAX_PARAMETERS];
	/* Optional: refuses, when the line is read, what the parameters' types cannot. */
	int (*check)(const struct model_arguments *arguments, struct util_error *error);
	/* Optional: called when the line is loaded, however much later it runs. */
	void (*prepare)(struct model *model, const struct model_arguments *arguments);
};

/* A switch for `set`, and a tally for `wait` and model_tallies(): a uint64_t in struct model. */
#define MODEL_AT(member) offsetof(struct model, member)

struct model_switch {
	struct model_parameter parameter;
	size_t offset;
};

struct model_tally {
	const char *name;
	size_t offset;
};

/* Each table ends with a zeroed entry. Any member may be NULL. */
struct model_part {
	const struct model_opcode *opcodes;
	const struct model_register *registers;
	const struct model_action *actions;
	const struct model_switch *switches;
	const struct model_tally *tallies;
	/* Adds the part's bits to the capability page of @type. */
	void (*capabilities)(const struct model *model, unsigned int type, void *page);
	/* Enters the power-on state: at creation, and at a reset once the objects are gone. */
	void (*reset)(struct model *model);
	void (*destroy)(struct model *model);
	/*
	 * Does a bounded amount of work, and returns the CLOCK_MONOTONIC time at which it wants to
	 * be called again: @now if busy, or MODEL_NEVER. Every command and action also causes a
	 * call.
	 */
	uint64_t (*poll)(struct model *model, uint64_t now);
	/* Makes counters grow with time, through model_grow(). */
	void (*grow)(struct model *model);
	/* A trapped write to the send doorbell of @uar, for the queue numbered @queue. */
	void (*doorbell)(struct model *model, uint32_t uar, uint32_t queue);
};

/* Defined in eth/, whose eth.h defines struct model_eth, the member `eth` of struct model. */
extern const struct model_part model_eth_part;

#endif /* MODEL_FIRMWARE_H */
