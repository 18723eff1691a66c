/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "exposition.h"

#define NAME_SIZE 320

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

/* The caller frees the text. */
static char *
format_labels(json_t *labels)
{
	char separator = '{';
	char *text = NULL;
	const char *label;
	json_t *value;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out == NULL)
		abort();
	json_object_foreach(labels, label, value) {
		fprintf(out, "%c%s=\"", separator, label);
		put_escaped(out, get_text(labels, label), "\\\"");
		fputc('"', out);
		separator = ',';
	}
	fputs(json_object_size(labels) > 0 ? "}" : "", out);
	fclose(out);
	return text;
}

bool
exposition_add(struct exposition *exposition, const struct family *family, json_t *labels,
	       json_t *value)
{
	json_t *all_labels = json_copy(exposition->labels);
	char name[NAME_SIZE];
	json_t *samples;
	bool is_new;
	char *key;

	metric_name(name, family);
	if (!has_key(exposition->families, name))
		json_object_set_new(exposition->families, name,
				    json_pack("{ss ss s{}}", "type",
					      family->counter ? "counter" : "gauge", "help",
					      *family->help != '\0' ? family->help : "unknown",
					      "samples"));
	samples = json_object_get(json_object_get(exposition->families, name), "samples");
	json_object_update_new(all_labels, labels);
	key = format_labels(all_labels);
	is_new = !has_key(samples, key);
	if (is_new)
		json_object_set(samples, key, value);
	free(key);
	json_decref(all_labels);
	json_decref(value);
	return is_new;
}

void
exposition_write(FILE *out, const struct exposition *exposition)
{
	const char *name, *labels;
	json_t *family, *value;

	json_object_foreach(exposition->families, name, family) {
		json_t *samples = json_object_get(family, "samples");

		fprintf(out, "# HELP %s ", name);
		put_escaped(out, get_text(family, "help"), "\\");
		fprintf(out, "\n# TYPE %s %s\n", name, get_text(family, "type"));
		json_object_foreach(samples, labels, value) {
			if (json_is_number(value) &&
			    (json_is_real(value) || json_integer_value(value) < 0))
				fprintf(out, "%s%s %.15g\n", name, labels,
					json_number_value(value));
			else
				fprintf(out, "%s%s %" PRIu64 "\n", name, labels,
					get_number(samples, labels));
		}
	}
}
