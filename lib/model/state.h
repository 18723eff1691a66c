/* SPDX-License-Identifier: BSD-3-Clause */

/* The state of a model, part by part, and the calls between its parts. */

#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "eth/eth.h"
#include "firmware.h"
#include "link/link.h"

#define MODEL_OPCODES 0x1000
#define MODEL_BUCKETS 1024
#define MODEL_MAX_NUMBER 0xffffff
/* Of a CQ or an EQ. */
#define MODEL_LOG_MAX_RING 22
/* A count that is never used up. */
#define MODEL_FOREVER UINT64_MAX
/* A new device has been up for this long, so that the high words of its clocks are in use. */
#define MODEL_UPTIME_MS (3600 * UINT64_C(1000))
/* The most messages or events that one line makes without letting go of the model. */
#define MODEL_MAX_AT_ONCE 1000000
/* How soon a part looks again at memory that only its host can change. */
#define MODEL_RETRY_NS NS_PER_MS

struct model_commands {
	/* A rule's opcode is 0 for every command. */
	bool hanging;
	uint16_t hang_opcode;
	struct {
		uint16_t opcode;
		uint64_t skip;
		uint64_t count;
		uint8_t status;
		uint32_t syndrome;
	} failure;
	char last_refusal[160];

	uint64_t total;
	uint64_t refused;
	uint64_t failed;
	uint64_t hung;
	uint64_t by_opcode[MODEL_OPCODES];
};

/* Who may use a register through ACCESS_REG_USER. */
enum model_policy {
	MODEL_POLICY_DEFAULT,
	MODEL_POLICY_OPEN,
	MODEL_POLICY_READ_ONLY,
	MODEL_POLICY_REFUSED,
	/* Refused to the function's driver too. */
	MODEL_POLICY_ABSENT,
};

#define MODEL_REGISTER_INDEX(name, id) MODEL_INDEX_##name,
enum {
	PRM_REGISTERS(MODEL_REGISTER_INDEX) MODEL_REGISTERS
};

struct model_registers {
	uint64_t user_access;
	uint64_t policy;
	uint64_t policies[MODEL_REGISTERS];

	uint64_t writes;
};

struct model_objects {
	LIST_HEAD(, model_object) buckets[MODEL_BUCKETS];
	TAILQ_HEAD(, model_object) kinds[MODEL_KINDS];
	uint32_t last_id[MODEL_KINDS];

	uint64_t total;
	uint64_t live[MODEL_KINDS];
};

struct model_bar {
	uint64_t queue_address;
	/* A command has come through the queue. */
	bool used;
	/* The command slots that have been rung and not yet executed. */
	uint32_t rung;
	/* The first half of a CQ's 64-bit doorbell. */
	uint32_t cq_consumer;
	SLIST_HEAD(, model_uar_page) uar_pages;
};

enum model_offer {
	MODEL_OFFER_USUAL,
	MODEL_OFFER_ON,
	MODEL_OFFER_OFF,
};

struct model_events {
	enum model_offer offers[PRM_EVENT_TYPES];
	uint64_t event_cap;

	uint64_t raised;
	uint64_t errors;
	uint64_t overruns;
};

struct model_queues {
	STAILQ_HEAD(, model_failure) failures;

	uint64_t errors;
	uint64_t errors_pending;
	uint64_t error_cqes;
	uint64_t flush_cqes;
	uint64_t cq_overruns;
	uint64_t key_violations;
	uint64_t armed_dcts;
};

/* The sets of counters: those of enum prm_counter_kind, and then these. */
enum {
	MODEL_COUNTERS_PCIE = PRM_COUNTER_KINDS,
	MODEL_COUNTERS_VPORT,
	MODEL_COUNTERS_PRIORITY,
	MODEL_COUNTER_SETS = MODEL_COUNTERS_PRIORITY + PRM_PRIORITIES,
};

struct model_counters {
	/* Each set of Q counters adds its own values to these. */
	uint64_t values[MODEL_COUNTER_SETS][PRM_MAX_COUNTERS];
	uint64_t rates[MODEL_COUNTER_SETS][PRM_MAX_COUNTERS];
	uint64_t offered[PRM_COUNTER_KINDS];
	/* The CLOCK_MONOTONIC times between which the counters last grew. */
	uint64_t grown_from, grown_to;
	uint64_t cleared_ms;

	uint64_t clears;
};

struct model_health {
	uint8_t buffer[PRM_HEALTH_BYTES];
	uint32_t counter;
	bool stalled;
	bool disabled;
	bool all_ones;
	bool removed;
};

struct model_clock {
	int64_t drift_ppm;
	/* The timer read @ticks at the CLOCK_MONOTONIC time @since. */
	uint64_t ticks;
	uint64_t since;
};

enum model_holder {
	MODEL_HOLDER_NONE,
	/* Whoever asked through the registers, with tracer.uid. */
	MODEL_HOLDER_CLIENT,
	/* These three exist only in the scenario. The kernel is on this function, with uid 0. */
	MODEL_HOLDER_KERNEL,
	MODEL_HOLDER_SIBLING,
	MODEL_HOLDER_TOOL,
};

struct model_tracer {
	enum model_holder holder;
	uint16_t uid;
	bool configured;
	uint32_t key;
	uint32_t log_pages;
	bool armed;
	/* Where the next block goes, and how often tracing has been turned on. */
	uint64_t position;
	uint64_t starts;

	uint64_t present;
	uint64_t to_memory;
	uint64_t version;
	uint64_t log_max_pages;
	uint64_t per_function;
	uint64_t takeover;
	uint64_t release_on_exit;
	uint64_t has_mtim;
	uint64_t has_core_dump;

	uint64_t tracing;
	uint64_t owned;
	uint64_t owner_requests;
	uint64_t foreign_writes;
	uint64_t live_keys_destroyed;
	uint64_t core_dumps;
	uint64_t mtim_level;
	uint64_t mtim_mask;
	uint64_t mtim_writes;
};

#define MODEL_STRING_SECTIONS 3
#define MODEL_FIRST_STRING_EVENT 0x80
#define MODEL_STRING_EVENTS 8

struct model_section {
	uint32_t base;
	uint32_t size;
	const char *data;
};

struct model_strings {
	/* The firmware's own strings, and those that scenarios add. */
	char fixed[2048];
	char *added;
	uint32_t added_size;
	/* How much the fixed section has grown through updates. */
	uint32_t growth;
	bool ever_read;
	/* Messages wait while the owner restarts to learn added strings, up to @added_size. */
	bool learning;
	uint32_t learned_size;
	uint64_t learning_since;

	uint64_t updates;
	uint32_t patches;
};

struct model_output {
	struct model_encoder encoder;
	TAILQ_HEAD(, model_stream) streams;
	uint16_t tmsn;
	bool unannounced;

	uint64_t silent;
	uint64_t last_block;
	uint64_t needs_arming;
	uint64_t clock_offset;

	uint64_t live_streams;
	uint64_t numbered;
	uint64_t messages;
	uint64_t unheard;
	uint64_t blocks;
};

struct model_gaudi {
	struct model_gaudi_fifo ports[MODEL_GAUDI_PORTS];
	uint64_t free_running;
	uint64_t overwrites;

	uint64_t errors;
	uint64_t dropped;
};

struct model_scripts {
	TAILQ_HEAD(, model_script) list;

	uint64_t pending;
	uint64_t failed;
};

struct model {
	struct model_host host;

	pthread_mutex_t lock;
	/* Threads that want the lock; the model's own gives way to them. */
	atomic_uint contenders;
	pthread_cond_t work;
	/* Signalled when hung commands may go on, and when one has left. */
	pthread_cond_t resumed;
	pthread_t thread;
	bool running;
	bool closing;

	uint64_t vfio;
	uint64_t plain_errno;
	uint64_t has_devx;
	uint64_t has_dct;
	uint64_t has_ethernet;
	uint64_t dma_faults;
	uint64_t largest_key_page;
	/* Counts the power cycles, which end the commands that hang. */
	uint64_t resets;

	struct model_commands commands;
	struct model_registers registers;
	struct model_objects objects;
	struct model_bar bar;
	struct model_events events;
	struct model_queues queues;
	struct model_counters counters;
	struct model_health health;
	struct model_clock clock;
	struct model_tracer tracer;
	struct model_strings strings;
	struct model_output output;
	struct model_gaudi gaudi;
	struct model_scripts scripts;
	struct model_eth eth;
	struct model_link link;
	struct model_traffic traffic;
	struct model_optics optics;
	struct model_card card;
};

extern const struct model_part model_bar_part, model_boot_part, model_clock_part,
	model_command_part, model_counters_part, model_cq_part, model_dct_part, model_eq_part,
	model_failure_part, model_gaudi_part, model_health_part, model_memory_part,
	model_object_part, model_output_part, model_qp_part, model_register_part, model_script_part,
	model_strings_part, model_tracer_part;

/* The one choice `forever`, for counts. */
extern const struct model_choice model_forever[];
extern const struct model_choice model_event_types[];

/* Ends with NULL. */
extern const struct model_part *const model_parts[];

/* Visits each entry of one table in every part. @key is the member that is 0 at the end. */
#define MODEL_FOREACH(entry, table, key) \
	for (const struct model_part *const *part_ = model_parts; *part_ != NULL; part_++) \
		for (const typeof(*(*part_)->table) *(entry) = (*part_)->table; \
		     (entry) != NULL && (entry)->key; (entry)++)

static inline uint64_t *
model_value(struct model *model, size_t offset)
{
	return (uint64_t *)(void *)((char *)model + offset);
}

/* model.c */
void model_lock(struct model *model);
void model_unlock(struct model *model);
/* Unlocks after a change that may have given the model's thread work. */
void model_unlock_changed(struct model *model);
void model_log(struct model *model, const char *format, ...) UTIL_PRINTF(2);
void model_notify(struct model *model, enum model_notice notice);
/* Drops every object and puts every part in its power-on state. */
void model_reset(struct model *model);
bool model_find_tally(const char *name, size_t *offset);

/* script.c: whether a line that waits for a tally has got what it waits for. */
bool model_scripts_can_go_on(struct model *model);

/* boot.c */
void model_capabilities(const struct model *model, unsigned int type, uint8_t page[PRM_CAP_BYTES]);

/* command.c */
bool model_command_hangs(const struct model *model, uint16_t opcode);
/* Both buffers hold at least PRM_CMD_BYTES. */
void model_execute(struct model *model, const void *in, size_t in_size, void *out, size_t out_size);
/* Runs @handle as a command of @opcode, with its waits and failures. Returns as model_command(). */
int model_submit(struct model *model, struct model_request *request,
		 int (*handle)(struct model *model, struct model_request *request));

/* object.c */
void model_object_destroy(struct model *model, struct model_object *object);
void model_objects_drop(struct model *model);
/* The object that an action means: number @id or, for 0, the oldest, a user context's if any. */
void *model_pick(const struct model *model, enum model_kind kind, uint32_t id);

/* memory.c */
static inline struct model_area
model_area_at(uint64_t address, uint64_t size)
{
	return (struct model_area){.start = address, .size = size};
}

/* Writes a 64-byte entry, its last word after all the rest. */
bool model_area_publish(struct model *model, const struct model_area *area, uint64_t offset,
			const void *entry);
/* Stores @count words in order. They are aligned, and within one page. */
bool model_area_store_words(struct model *model, const struct model_area *area, uint64_t offset,
			    const uint64_t *words, unsigned int count);
/* The memory of a key that allows local writes and that @uid may use, or NULL. */
const struct model_area *model_key_area(struct model *model, uint32_t key, uint16_t uid);

/* eq.c */
void model_raise(struct model *model, uint8_t eqe[PRM_EQE_BYTES]);
void model_raise_subtype(struct model *model, uint8_t type, uint8_t subtype);
void model_raise_completion(struct model *model, uint32_t eqn, uint32_t cqn);
void model_eq_doorbell(struct model *model, uint32_t word, bool arm);
/* Returns 0 if no EQ takes command completions. */
uint32_t model_command_eqn(const struct model *model);

/* cq.c */
void model_cq_arm(struct model *model, uint32_t cqn, uint32_t consumer);

/* bar.c: delivers the EQ doorbells that were written to the memory that stands for @uar. */
void model_uar_sample(struct model *model, uint32_t uar);

/* qp.c */
struct model_qp {
	struct model_object object;
	uint8_t context[PRM_QP_BYTES];
	struct model_cq *send_cq;
	/* NULL if the QP receives nothing. */
	struct model_cq *receive_cq;
	/* The next WQE of the requester and of the responder. */
	uint16_t wqe_counters[2];
};

/* counters.c */
void model_count_wire(struct model *model, bool sent, uint64_t packets, uint64_t bytes);
void model_count_vport(struct model *model, bool sent, enum eth_cast cast, uint64_t packets,
		       uint64_t bytes);
/* Sets the bits of PCAM or MCAM that say which counters exist. */
void model_counter_gates(const struct model *model, enum prm_register id, void *data);
void model_count_error_cqe(struct model *model, const struct model_error_cqe *error);

/* clock.c */
uint64_t model_ticks(const struct model *model);

/* tracer.c */
void model_tracer_key_destroyed(struct model *model, uint32_t key);
void model_tracer_context_destroyed(struct model *model, uint16_t uid);
const char *model_tracer_holder(const struct model *model);

/* strings.c */
enum model_string {
	/* For %s. */
	MODEL_STRING_MODULE,
	MODEL_STRING_NUMBERED,
	MODEL_STRING_STARTED,
	MODEL_STRING_LINK,
	MODEL_STRING_PAGE,
	MODEL_STRING_CABLE,
	MODEL_STRING_DUMP_BEGIN,
	MODEL_STRING_DUMP_PROCESSOR,
	MODEL_STRING_DUMP_END,
	MODEL_STRING_LONG,
	MODEL_STRINGS,
};

uint32_t model_string_address(enum model_string string);
/* Finds @text among the added strings, or adds it. Returns 0 if there is no room. */
uint32_t model_string_add(struct model *model, const char *text);
struct model_section model_strings_section(const struct model *model, unsigned int index);
bool model_strings_being_learned(struct model *model);
void model_firmware_version(const struct model *model, void *init_segment);
/* The version as the health buffer has it. */
uint32_t model_firmware_version_word(const struct model *model);

/* output.c */
uint64_t model_trace_ticks(const struct model *model);
void model_output_start(struct model *model);
/* Raises the event if the tracer is armed and blocks have been written since the last one. */
void model_output_announce(struct model *model);
void model_output_core_dump(struct model *model);

#endif /* MODEL_STATE_H */
