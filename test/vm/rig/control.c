/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lets tests drive the model. A request is one line: any line of a scenario, or one of
 *
 *   tallies       prints a line of NAME VALUE for each
 *   load FILE     adds a scenario
 *   renew         replaces the model; no driver may be using it
 *   record FILE   writes there every trace block from now on
 *   save FILE     writes each section of the strings to FILE.N, and prints the options that make
 *                 `dpdk-nicdiag decode` use them, a word to a line
 *
 * Only the host may ask for the last two.
 *
 * The last line of each answer is "ok", or "error: " and the cause.
 */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "prm.h"
#include "rig.h"

struct printer {
	struct util_fields fields;
	int fd;
};

static void *
map(void *context, uint64_t address)
{
	const struct rig *rig = context;

	return rig_function_is_master(&rig->function) ? rig_map_dma(&rig->qemu, address) : NULL;
}

static void
interrupt(void *context, unsigned int vector)
{
	rig_interrupt(context, vector);
}

static void
log_line(void *context UTIL_UNUSED, const char *line)
{
	warnx("%s", line);
}

static void
record_block(void *context, const void *block)
{
	const struct rig *rig = context;

	if (rig->blocks != NULL &&
	    (fwrite(block, MODEL_BLOCK_SIZE, 1, rig->blocks) != 1 || fflush(rig->blocks) != 0))
		err(1, "cannot record a trace block");
}

static void
stop_recording(struct rig *rig)
{
	if (rig->blocks != NULL)
		fclose(rig->blocks);
	rig->blocks = NULL;
}

void
rig_renew_model(struct rig *rig)
{
	const struct model_host host = {.map = map,
					.interrupt = interrupt,
					.log = log_line,
					.trace_block = record_block,
					.context = rig,
					.traps_doorbells = true};

	stop_recording(rig);
	model_destroy(rig->model);
	rig->model = model_create(&host);
	if (rig->model == NULL)
		errx(1, "out of memory");
}

static void
print_number(struct util_fields *fields, const char *name, uint64_t value)
{
	dprintf(UTIL_CONTAINER(fields, struct printer, fields)->fd, "%s %" PRIu64 "\n", name,
		value);
}

static void
print_text(struct util_fields *fields, const char *name, const char *value)
{
	dprintf(UTIL_CONTAINER(fields, struct printer, fields)->fd, "%s %s\n", name, value);
}

static int
record(struct rig *rig, const char *path, struct util_error *error)
{
	stop_recording(rig);
	rig->blocks = fopen(path, "wxe");
	return rig->blocks != NULL ? 0 : util_fail(error, errno, "%s: %s", path, strerror(errno));
}

/* Reads a register as the driver would. Its index fields are in @command already. */
static bool
read_register(struct rig *rig, enum prm_register id, uint8_t *command, size_t size)
{
	uint8_t reply[PRM_REG_DATA_AT + PRM_MTRC_CAP_BYTES];

	prm_set(command, PRM_CMD_OPCODE, PRM_OP_ACCESS_REG);
	prm_set(command, PRM_CMD_OP_MOD, PRM_REG_OP_MOD_READ);
	prm_set(command, PRM_REG_ID, id);
	if (model_command(rig->model, command, size, reply, size) != 0)
		return false;
	memcpy(command, reply, size);
	return prm_get(reply, PRM_CMD_STATUS) == PRM_STATUS_OK;
}

static bool
save_section(struct rig *rig, unsigned int index, uint32_t size, const char *path)
{
	FILE *file = fopen(path, "wxe");
	bool saved = file != NULL;

	for (uint32_t offset = 0; saved && offset < size; offset += PRM_MTRC_STDB_UNIT) {
		uint8_t command[PRM_REG_DATA_AT + PRM_MTRC_STDB_DATA_AT + PRM_MTRC_STDB_UNIT] = {0};
		uint8_t *data = command + PRM_REG_DATA_AT;

		prm_set(data, PRM_MTRC_STDB_SECTION, index);
		prm_set(data, PRM_MTRC_STDB_OFFSET, offset);
		prm_set(data, PRM_MTRC_STDB_SIZE, PRM_MTRC_STDB_UNIT);
		saved = read_register(rig, PRM_REG_MTRC_STDB, command, sizeof(command)) &&
			fwrite(data + PRM_MTRC_STDB_DATA_AT, PRM_MTRC_STDB_UNIT, 1, file) == 1;
	}
	return file != NULL && fclose(file) == 0 && saved;
}

static int
save_strings(struct rig *rig, const char *prefix, int fd, struct util_error *error)
{
	uint8_t command[PRM_REG_DATA_AT + PRM_MTRC_CAP_BYTES] = {0};
	const uint8_t *cap = command + PRM_REG_DATA_AT;
	char path[PATH_MAX];

	if (!read_register(rig, PRM_REG_MTRC_CAP, command, sizeof(command)))
		return util_fail(error, EIO, "cannot read MTRC_CAP");
	dprintf(fd, "--trc-ver\n%u\n--string-events\n%u:%u\n", prm_get(cap, PRM_MTRC_CAP_VERSION),
		prm_get(cap, PRM_MTRC_CAP_FIRST_STRING_EVENT),
		prm_get(cap, PRM_MTRC_CAP_NUM_STRING_EVENTS));
	for (size_t i = 0; i < prm_get(cap, PRM_MTRC_CAP_NUM_SECTIONS); i++) {
		const uint8_t *section =
			cap + PRM_MTRC_CAP_SECTIONS_AT + i * PRM_MTRC_SECTION_BYTES;
		uint32_t size = prm_get(section, PRM_MTRC_SECTION_SIZE);

		if (size == 0)
			continue;
		snprintf(path, sizeof(path), "%s.%zu", prefix, i);
		if (!save_section(rig, i, size, path))
			return util_fail(error, EIO, "cannot save the strings to %s", path);
		dprintf(fd, "--strings\n%#x:%s\n", prm_get(section, PRM_MTRC_SECTION_BASE), path);
	}
	return 0;
}

/* Returns what follows @word and a blank at the start of @line, or NULL. */
static const char *
after(const char *line, const char *word)
{
	size_t length = strlen(word);

	return strncmp(line, word, length) == 0 && line[length] == ' ' ? line + length + 1 : NULL;
}

static int
obey(struct rig *rig, const char *line, int fd, bool on_host, struct util_error *error)
{
	struct printer printer = {{print_number, print_text}, fd};

	if (strcmp(line, "tallies") == 0)
		model_tallies(rig->model, &printer.fields);
	else if (strcmp(line, "renew") == 0)
		rig_renew_model(rig);
	else if (after(line, "load") != NULL)
		return model_load(rig->model, after(line, "load"), error);
	else if (on_host && after(line, "record") != NULL)
		return record(rig, after(line, "record"), error);
	else if (on_host && after(line, "save") != NULL)
		return save_strings(rig, after(line, "save"), fd, error);
	else
		return model_run(rig->model, line, error);
	return 0;
}

bool
rig_serve_control(struct rig *rig, struct rig_control *control)
{
	ssize_t length = read(control->fd, control->text + control->used,
			      sizeof(control->text) - control->used);
	struct util_error error;
	char *end;

	if (length <= 0)
		return false;
	control->used += length;
	while ((end = memchr(control->text, '\n', control->used)) != NULL) {
		*end++ = '\0';
		if (obey(rig, control->text, control->fd, control->on_host, &error) == 0)
			dprintf(control->fd, "ok\n");
		else
			dprintf(control->fd, "error: %s\n", error.text);
		control->used -= end - control->text;
		memmove(control->text, end, control->used);
	}
	/* The model refuses what is left of so long a line. */
	if (control->used == sizeof(control->text))
		control->used = sizeof(control->text) * 3 / 4;
	return true;
}
