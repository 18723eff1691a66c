/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns the devices' states into metrics, with nothing counted twice. */

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "exposition.h"
#include "metrics.h"

#define NAME_SIZE 256
#define CAUSE_PREFIX "qp_errors_"
#define STAGE_ENDING "_dropped"
#define LANE_ENDING "_lane"
#define DEFAULT_PREFIX "rte"

/* Prometheus wants base units, named at the end. */
static const struct unit {
	const char *name;
	double factor;
} units[] = {
	[UNIT_MICROSECONDS] = {"seconds", 1e-6},
	[UNIT_MBPS] = {"bytes_per_second", 1e6 / 8},
	[UNIT_MTPS] = {"transfers_per_second", 1e6},
	[UNIT_PERCENT] = {"ratio", 1e-2},
	[UNIT_MILLICELSIUS] = {"celsius", 1e-3},
	[UNIT_NANOWATTS] = {"watts", 1e-9},
	[UNIT_MICROAMPS] = {"amperes", 1e-6},
	[UNIT_WATTS] = {"watts", 1},
	[UNIT_BER] = {"ratio", 1e-18},
};

struct device {
	struct exposition *exposition;
	const json_t *state;
	json_t *earlier; /* the states before it that are of the same port */
	json_t *later;
};

static void
add_gauge(struct exposition *exposition, const char *name, const char *help, json_t *labels,
	  uint64_t value)
{
	exposition_add(exposition, &(struct family){name, help}, labels,
		       json_integer((json_int_t)value));
}

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static int
stage_of(const char *name)
{
	for (int stage = 0; stage < STAGE_COUNT; stage++)
		if (strcmp(name, diagnosis_stage_xstat((unsigned int)stage)) == 0)
			return stage;
	return -1;
}

/* Whether every monitor of the port reads the same thing under this name. */
static bool
is_the_ports(const char *name, const json_t *counter)
{
	int stage = stage_of(name);

	if (stage >= 0)
		return stage < STAGE_RING || stage == STAGE_TX_PORT;
	if (starts_with(name, "fw_health_") || starts_with(name, "diagnosed_"))
		return true;
	/* A monitor's own counts have no age. */
	return has_key(counter, "age_ms") && !starts_with(name, "queue_") &&
	       !starts_with(name, "dpdk_") && !starts_with(name, "net_mlx5_");
}

/* An old reading must not be passed off as new. */
static json_t *
fresh_value(const json_t *state, const char *name)
{
	const json_t *counter = json_object_get(json_object_get(state, "counters"), name);

	return get_number(counter, "stale") == 0 ? json_object_get(counter, "value") : NULL;
}

/* NULL if the reading is stale, or another monitor's to export. */
static json_t *
value_to_export(const struct device *device, const char *name, const json_t *counter)
{
	json_t *value = fresh_value(device->state, name);
	json_t *other;
	size_t index;

	if (!is_the_ports(name, counter))
		return value;
	json_array_foreach(device->earlier, index, other) {
		if (fresh_value(other, name) != NULL)
			return NULL;
	}
	/* A plugin sees faults of its application that the daemon cannot. */
	json_array_foreach(device->later, index, other) {
		if (value != NULL && starts_with(name, "diagnosed_") &&
		    json_integer_value(fresh_value(other, name)) > json_integer_value(value))
			value = fresh_value(other, name);
	}
	return value;
}

/* Gives a reading's metric its unit, and makes its lane a label. */
static json_t *
convert(const char *name, json_t *value, char metric[NAME_SIZE], json_t **labels)
{
	const char *lane = strstr(name, LANE_ENDING);
	struct observation found = {0};
	enum diagnosis_unit unit = UNIT_NONE;

	if (diagnosis_signal_find(name, &found))
		unit = diagnosis_signal_unit(found.name.signal);
	if (unit >= UTIL_DIM(units) || units[unit].name == NULL)
		return json_incref(value);
	if (lane != NULL)
		*labels = json_pack("{ss}", "lane", lane + strlen(LANE_ENDING));
	snprintf(metric, NAME_SIZE, "%.*s_%s",
		 (int)(lane != NULL ? (size_t)(lane - name) : strlen(name)), name,
		 units[unit].name);
	return json_real(json_number_value(value) * units[unit].factor);
}

static void
add_counter(const struct device *device, const char *name, const json_t *counter)
{
	json_t *value = value_to_export(device, name, counter);
	char metric[NAME_SIZE];
	struct family family = {metric, get_text(counter, "meaning"),
				!text_is(counter, "type", "gauge")};
	json_t *labels = NULL;

	/* A total beside its parts would be counted twice. */
	if (value == NULL || strcmp(name, "qp_errors") == 0)
		return;
	snprintf(metric, sizeof(metric), "%s", name);
	if (strcmp(name, CAUSE_PREFIX "flushed") == 0) {
		family.name = "qp_flushes";
	} else if (starts_with(name, CAUSE_PREFIX)) {
		family = (struct family){"qp_errors", "Queue errors, by cause", true};
		labels = json_pack("{ss}", "cause", name + strlen(CAUSE_PREFIX));
	} else if (stage_of(name) >= 0) {
		family = (struct family){"lost_packets", "Lost packets, each at one stage", true};
		labels = json_pack("{ss%}", "stage", name, strlen(name) - strlen(STAGE_ENDING));
	}
	value = labels != NULL ? json_incref(value) : convert(name, value, metric, &labels);
	if (!exposition_add(device->exposition, &family, labels, value))
		cli_warn("the counter %s is left out: another has the same metric", name);
}

static bool
any_has_diagnosis(const json_t *states, const json_t *wanted, bool only_graver)
{
	json_t *state, *diagnosis;
	size_t i, j;

	json_array_foreach(states, i, state) {
		json_array_foreach(json_object_get(state, "diagnoses"), j, diagnosis) {
			if (text_is(diagnosis, "cause", get_text(wanted, "cause")) &&
			    entry_level(diagnosis) + only_graver <= entry_level(wanted))
				return true;
		}
	}
	return false;
}

static void
add_diagnosis(const struct device *device, const json_t *diagnosis)
{
	const char *host = get_text(diagnosis, "host");
	bool elsewhere =
		*host != '\0' && text_is(diagnosis, "where", diagnosis_where_name(WHERE_PEER));

	if (any_has_diagnosis(device->earlier, diagnosis, false) ||
	    any_has_diagnosis(device->later, diagnosis, true))
		return;
	add_gauge(device->exposition, "diagnosis_active", "1 for each diagnosis that holds now",
		  json_pack("{ss ss ss ss ss*}", "cause", get_text(diagnosis, "cause"), "where",
			    get_text(diagnosis, "where"), "level",
			    diagnosis_level_name((unsigned int)entry_level(diagnosis)),
			    "confidence", get_text(diagnosis, "confidence"), "peer",
			    elsewhere ? host : NULL),
		  1);
}

static json_t *
version_labels(const json_t *info)
{
	static const char *const keys[] = {
		"pci", "driver", "fw_ver", "nicdiag_version", "dpdk_version", "kernel_version"};
	json_t *labels = json_pack("{ss}", "model", get_number(info, "model") != 0 ? "1" : "0");

	for (size_t i = 0; i < UTIL_DIM(keys); i++)
		set_text(labels, keys[i], get_text(info, keys[i]));
	set_text(labels, "application", get_text(json_object_get(info, "facts"), "application"));
	return labels;
}

static void
add_device(const struct device *device)
{
	struct exposition *exposition = device->exposition;
	const json_t *state = device->state, *info = info_of(state);
	json_t *sources = json_object_get(info, "sources");
	const char *name;
	json_t *value;
	size_t index;

	add_gauge(exposition, "info", "Versions; model is 1 for the software model",
		  version_labels(info), 1);
	add_gauge(exposition, "start_time_seconds",
		  "When the device was probed, and its counts began", NULL,
		  get_number(info, "started_ns") / NS_PER_SEC);
	add_gauge(exposition, "monitoring_stopped",
		  "1 if the process answers but no longer watches", NULL,
		  get_number(info, "stopped"));
	add_gauge(exposition, "last_run_incident", "1 if the run before this one had an incident",
		  NULL, *state_fact(state, "last_run_had_incident") != '\0');
	add_gauge(
		exposition, "health_verdict", "The firmware's health",
		json_pack("{ss}", "verdict", get_text(json_object_get(state, "health"), "verdict")),
		1);
	add_gauge(exposition, "tracer_state", "Where firmware messages come from",
		  json_pack("{ss}", "state", get_text(info, "tracer")), 1);
	json_array_foreach(json_object_get(state, "diagnoses"), index, value)
		add_diagnosis(device, value);
	json_object_foreach(json_object_get(state, "unseen"), name, value)
		add_gauge(exposition, "unseen", "1 for each part that could not be read",
			  json_pack("{ss}", "what", name), 1);
	json_object_foreach(sources, name, value)
		add_gauge(exposition, "source_up", "Whether this source is working",
			  json_pack("{ss}", "source", name), text_is(sources, name, "ok"));
	json_object_foreach(json_object_get(state, "counters"), name, value)
		add_counter(device, name, value);
}

/* Labels tell processes apart only where they must, so that a restart continues the series. */
static void
label_process(json_t *labels, const json_t *process, bool is_daemon)
{
	if (!is_daemon && !text_is(process, "file_prefix", DEFAULT_PREFIX) &&
	    !has_key(labels, "file_prefix"))
		set_text(labels, "file_prefix", get_text(process, "file_prefix"));
	if (has_key(process, "user"))
		set_text(labels, "user", get_text(process, "user"));
}

static json_t *
device_labels(const json_t *common, const json_t *state, json_t *taken)
{
	json_t *labels = json_deep_copy(common);
	const json_t *info = info_of(state);
	/* A second application with the same prefix has a numbered journal for all its life. */
	bool repeated = fnmatch("*/nicdiag_*.[0-9]*.journal", get_text(info, "journal"), 0) == 0;
	json_t *other;
	size_t index;

	label_process(labels, json_object_get(state, "process"), state_is_daemons(state));
	set_text(labels, "vdev", get_text(info, "name"));
	set_text(labels, "device", get_text(info, "device"));
	json_array_foreach(taken, index, other)
		repeated |= json_equal(labels, other);
	if (repeated)
		json_object_set_new(labels, "pid",
				    json_sprintf("%" PRIu64, get_number(info, "pid")));
	json_array_append_new(taken, labels);
	return labels;
}

static void
add_devices(struct exposition *exposition, const json_t *states, const json_t *common)
{
	json_t *taken = json_array();
	json_t *state, *other;
	size_t i, j;

	json_array_foreach(states, i, state) {
		struct device device = {exposition, state, json_array(), json_array()};

		json_array_foreach(states, j, other) {
			if (j != i && state_same_port(state, other))
				json_array_append(j < i ? device.earlier : device.later, other);
		}
		exposition->labels = device_labels(common, state, taken);
		add_device(&device);
		json_decref(device.earlier);
		json_decref(device.later);
	}
	json_decref(taken);
}

static void
add_process(struct exposition *exposition, const json_t *common, const json_t *process, bool up)
{
	json_t *labels = json_deep_copy(common);

	label_process(labels, process, false);
	add_gauge(exposition, "application_up", "0 for a process that is there but does not answer",
		  labels, up);
}

void
metrics_write(FILE *out, const json_t *scrape, const char *file_prefix)
{
	const json_t *states = json_object_get(scrape, "devices");
	json_t *common = json_object();
	struct exposition exposition = {json_object(), common};
	json_t *item;
	size_t index;

	if (file_prefix != NULL)
		set_text(common, "file_prefix", file_prefix);
	add_gauge(&exposition, "up", "Whether any application or the daemon answered", NULL,
		  get_number(scrape, "up"));
	/* The silent come first, so that they stand for a prefix that processes share. */
	json_array_foreach(json_object_get(scrape, "silent"), index, item)
		add_process(&exposition, common, item, false);
	json_array_foreach(states, index, item)
		add_process(&exposition, common, json_object_get(item, "process"), true);
	add_devices(&exposition, states, common);
	exposition_write(out, &exposition);
	json_decref(exposition.families);
	json_decref(common);
}
