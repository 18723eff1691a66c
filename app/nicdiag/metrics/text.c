/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns the devices' state into Prometheus's text format. */

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "client/entry.h"
#include "metrics.h"

#define NAME_SIZE 320
#define CAUSE_PREFIX "qp_errors_"

struct family {
	const char *name; /* without "nicdiag_", and without a counter's "_total" */
	const char *help;
	bool counter;
};

/* The format wants a family's samples together, and they come a device at a time. */
struct exposition {
	json_t *families; /* by name: {type, help, samples: [{labels, value}]} */
	json_t *labels; /* those of the device at hand */
};

static void
put_escaped(FILE *out, const char *text, const char *special)
{
	for (; *text != '\0'; text++)
		fprintf(out, strchr(special, *text) != NULL ? "\\%c" : "%c", *text);
}

/* The kernel may name a counter anything. Prometheus's linter takes "bits" for a wrong unit. */
static void
metric_name(char name[NAME_SIZE], const struct family *family)
{
	char *bits;

	snprintf(name, NAME_SIZE, "nicdiag_%s%s", family->name, family->counter ? "_total" : "");
	for (char *at = name; *at != '\0'; at++)
		*at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
	bits = strstr(name, "_bits_");
	if (bits != NULL)
		memmove(bits + strlen("_bit"), bits + strlen("_bits"),
			strlen(bits + strlen("_bit")));
}

/* Takes over @labels, which may be NULL. */
static void
add(struct exposition *exposition, const struct family *family, json_t *labels, uint64_t value)
{
	json_t *all_labels = json_copy(exposition->labels);
	char name[NAME_SIZE];
	json_t *known;
	json_t *sample;

	metric_name(name, family);
	known = json_object_get(exposition->families, name);
	if (known == NULL) {
		known = json_pack("{ss ss s[]}", "type", family->counter ? "counter" : "gauge",
				  "help", *family->help != '\0' ? family->help : "unknown",
				  "samples");
		json_object_set_new(exposition->families, name, known);
	}
	json_object_update_new(all_labels, labels);
	/* Two names may differ only in what metric_name() removes, and a repeat spoils a scrape. */
	sample = json_array_get(json_object_get(known, "samples"),
				json_array_size(json_object_get(known, "samples")) - 1);
	if (json_equal(json_object_get(sample, "labels"), all_labels)) {
		cli_warn("the counter %s is left out: another is also exported as %s", family->name,
			 name);
		json_decref(all_labels);
		return;
	}
	sample = json_pack("{so}", "labels", all_labels);
	cli_json_set(sample, "value", value);
	json_array_append_new(json_object_get(known, "samples"), sample);
}

static void
add_counter(struct exposition *exposition, const char *name, const json_t *counter)
{
	static const struct family errors = {"qp_errors", "Queue errors, by cause", true};
	struct family family = {name, get_text(counter, "meaning"),
				!text_is(counter, "type", "gauge")};
	uint64_t value = get_number(counter, "value");

	/* A total beside its parts would be counted twice, and an old reading passed off as new. */
	if (strcmp(name, errors.name) == 0 || get_number(counter, "stale") != 0 ||
	    !has_key(counter, "value"))
		return;
	if (strcmp(name, CAUSE_PREFIX "flushed") == 0)
		family.name = "qp_flushes";
	if (strncmp(family.name, CAUSE_PREFIX, strlen(CAUSE_PREFIX)) == 0)
		add(exposition, &errors, json_pack("{ss}", "cause", name + strlen(CAUSE_PREFIX)),
		    value);
	else
		add(exposition, &family, NULL, value);
}

static json_t *
version_labels(const json_t *info)
{
	static const char *const keys[] = {
		"pci", "driver", "fw_ver", "nicdiag_version", "dpdk_version", "kernel_version"};
	json_t *labels = json_pack("{ss}", "model", get_number(info, "model") != 0 ? "1" : "0");

	for (size_t i = 0; i < UTIL_DIM(keys); i++)
		json_object_set_new(labels, keys[i], json_string(get_text(info, keys[i])));
	return labels;
}

static void
add_device(struct exposition *exposition, const json_t *state)
{
	static const struct family versions = {"info",
					       "Versions; model is 1 for the software model"};
	static const struct family started = {"start_time_seconds",
					      "When the device was probed, and its counts began"};
	static const struct family verdict = {"health_verdict", "The firmware's health"};
	static const struct family tracer = {"tracer_state", "Where firmware messages come from"};
	static const struct family source_up = {"source_up", "Whether this source is working"};
	const json_t *info = json_object_get(state, "info");
	json_t *sources = json_object_get(info, "sources");
	const char *name;
	json_t *value;

	json_object_set_new(exposition->labels, "vdev", json_string(get_text(info, "name")));
	json_object_set_new(exposition->labels, "device", json_string(get_text(info, "device")));
	add(exposition, &versions, version_labels(info), 1);
	add(exposition, &started, NULL, get_number(info, "started_ns") / NS_PER_SEC);
	add(exposition, &verdict,
	    json_pack("{ss}", "verdict", get_text(json_object_get(state, "health"), "verdict")), 1);
	add(exposition, &tracer, json_pack("{ss}", "state", get_text(info, "tracer")), 1);
	json_object_foreach(sources, name, value)
		add(exposition, &source_up, json_pack("{ss}", "source", name),
		    text_is(sources, name, "ok"));
	json_object_foreach(json_object_get(state, "counters"), name, value)
		add_counter(exposition, name, value);
}

static void
write_sample(FILE *out, const char *name, const json_t *sample)
{
	json_t *labels = json_object_get(sample, "labels");
	char separator = '{';
	const char *label;
	json_t *value;

	fputs(name, out);
	json_object_foreach(labels, label, value) {
		fprintf(out, "%c%s=\"", separator, label);
		put_escaped(out, json_string_value(value), "\\\"");
		fputc('"', out);
		separator = ',';
	}
	fprintf(out, "%s %" PRIu64 "\n", json_object_size(labels) > 0 ? "}" : "",
		get_number(sample, "value"));
}

static void
write_family(FILE *out, const char *name, const json_t *family)
{
	json_t *sample;
	size_t index;

	fprintf(out, "# HELP %s ", name);
	put_escaped(out, get_text(family, "help"), "\\");
	fprintf(out, "\n# TYPE %s %s\n", name, get_text(family, "type"));
	json_array_foreach(json_object_get(family, "samples"), index, sample)
		write_sample(out, name, sample);
}

void
metrics_write(FILE *out, const json_t *scrape, const char *file_prefix)
{
	static const struct family up = {"up", "Whether the application answered"};
	struct exposition exposition = {json_object(), json_object()};
	const char *name;
	json_t *value;
	size_t index;

	if (file_prefix != NULL) {
		char printable[NAME_SIZE];

		util_escape(printable, sizeof(printable), file_prefix, strlen(file_prefix));
		json_object_set_new(exposition.labels, "file_prefix", json_string(printable));
	}
	add(&exposition, &up, NULL, get_number(scrape, "up"));
	json_array_foreach(json_object_get(scrape, "devices"), index, value)
		add_device(&exposition, value);
	json_object_foreach(exposition.families, name, value)
		write_family(out, name, value);
	json_decref(exposition.families);
	json_decref(exposition.labels);
}
