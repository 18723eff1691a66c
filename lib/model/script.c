/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Loads scenarios and runs their lines. A line is reached once every `wait` and `sleep` before it
 * is over; its condition is watched from then on, and its times count from when that holds.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "parse.h"

#define MAX_BYTES (1u << 20)
/* Lines that have yet to run, over all scenarios. */
#define MAX_PENDING 4096
#define LINES_PER_POLL 64
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static const char default_scenario[] =
	"when tracing trace sample\n"
	"when qps at 300ms qp_error remote_access vendor=0x88 flushes=3\n";

struct step {
	TAILQ_ENTRY(step) link;
	struct model_line line;
	unsigned int number;
	/* When it runs next; MODEL_NEVER until it is reached and its condition has held. */
	uint64_t due;
};

struct model_script {
	TAILQ_ENTRY(model_script) link;
	TAILQ_HEAD(, step) steps;
	unsigned int count;
	/* When the lines now open were reached. */
	uint64_t reached;
};

static bool
holds_up(const struct model_line *line)
{
	return line->action == NULL && line->setting == NULL;
}

static bool
condition_holds(struct model *model, const struct model_line *line)
{
	uint64_t value = *model_value(model, line->tally);

	return line->exactly ? value == line->threshold : value >= line->threshold;
}

static void
drop_step(struct model_script *script, struct step *step)
{
	TAILQ_REMOVE(&script->steps, step, link);
	script->count--;
	free(step->line.arguments.text);
	free(step);
}

static void
free_script(struct model_script *script)
{
	for (struct step *step = TAILQ_FIRST(&script->steps), *next; step != NULL; step = next) {
		next = TAILQ_NEXT(step, link);
		drop_step(script, step);
	}
	free(script);
}

static void
drop_script(struct model *model, struct model_script *script)
{
	TAILQ_REMOVE(&model->scripts.list, script, link);
	model->scripts.pending -= script->count;
	free_script(script);
}

/* Returns the open line that is due first, or NULL if all of them wait for a tally. */
static struct step *
next_step(struct model *model, struct model_script *script, uint64_t now)
{
	struct step *step, *first = NULL;

	TAILQ_FOREACH(step, &script->steps, link) {
		if (step->due == MODEL_NEVER && !step->line.conditional)
			step->due = script->reached + step->line.delay;
		else if (step->due == MODEL_NEVER && condition_holds(model, &step->line))
			step->due = now + step->line.delay;
		if (step->due < (first != NULL ? first->due : MODEL_NEVER))
			first = step;
		/* Nothing is due before a line that is due as soon as it is reached. */
		if (holds_up(&step->line) || (first != NULL && first->due == script->reached))
			break;
	}
	return first;
}

static int
run_step(struct model *model, struct model_script *script, struct step *step, uint64_t now,
	 struct util_error *error)
{
	struct model_line *line = &step->line;
	int ret = 0;

	model_counters_catch_up(model);
	line->arguments.error = error;
	if (line->setting != NULL)
		*model_value(model, line->setting->offset) = line->arguments.values[0];
	else if (line->action != NULL)
		ret = line->action->run(model, &line->arguments);
	else
		script->reached = now;
	model->scripts.failed += ret != 0;
	if (line->times == MODEL_FOREVER || --line->times != 0) {
		/* A repeat that is late is not made up for. */
		step->due = MAX(step->due + line->period, now + 1);
	} else {
		drop_step(script, step);
		model->scripts.pending--;
	}
	return ret;
}

/* Runs up to @limit lines that are due, and returns when the next one is. */
static uint64_t
advance(struct model *model, struct model_script *script, uint64_t now, unsigned int limit)
{
	struct util_error error;

	for (; limit != 0; limit--) {
		struct step *step = next_step(model, script, now);
		unsigned int number;

		if (step == NULL || step->due > now)
			return step != NULL ? step->due : MODEL_NEVER;
		number = step->number;
		if (run_step(model, script, step, now, &error) != 0)
			model_log(model, "scenario line %u: %s", number, error.text);
	}
	return now;
}

static uint64_t
poll_scripts(struct model *model, uint64_t now)
{
	uint64_t due = MODEL_NEVER;

	for (struct model_script *script = TAILQ_FIRST(&model->scripts.list), *next; script != NULL;
	     script = next) {
		uint64_t wanted = advance(model, script, now, LINES_PER_POLL);

		next = TAILQ_NEXT(script, link);
		due = MIN(due, wanted);
		if (script->count == 0)
			drop_script(model, script);
	}
	return due;
}

bool
model_scripts_can_go_on(struct model *model)
{
	const struct model_script *script;
	const struct step *step;

	TAILQ_FOREACH(script, &model->scripts.list, link) {
		TAILQ_FOREACH(step, &script->steps, link) {
			if (step->due == MODEL_NEVER &&
			    (!step->line.conditional || condition_holds(model, &step->line)))
				return true;
			if (holds_up(&step->line))
				break;
		}
	}
	return false;
}

/* Pasted text often has no-break spaces for blanks. */
static void
copy_line(char *copy, const char *text, size_t length)
{
	const size_t space = strlen(NO_BREAK_SPACE);
	bool quoted = false;

	for (size_t i = 0; i < length; i++) {
		quoted ^= text[i] == '"' && (i == 0 || text[i - 1] != '\\');
		if (!quoted && length - i >= space &&
		    memcmp(text + i, NO_BREAK_SPACE, space) == 0) {
			*copy++ = ' ';
			i += space - 1;
		} else {
			*copy++ = text[i];
		}
	}
	*copy = '\0';
}

static int
add_line(struct model_script *script, const char *text, size_t length, unsigned int number,
	 struct util_error *error)
{
	char copy[MODEL_MAX_LINE + 1];
	struct model_line line;
	struct step *step;
	int ret;

	if (memchr(text, '\0', length) != NULL)
		return util_fail(error, EINVAL,
				 "it has a NUL byte; a scenario is UTF-8, not UTF-16");
	if (length > MODEL_MAX_LINE)
		return util_fail(error, E2BIG, "it is longer than %d bytes", MODEL_MAX_LINE);
	copy_line(copy, text, length);
	ret = model_parse_line(copy, &line, error);
	if (ret <= 0)
		return ret;
	step = script->count < MAX_PENDING ? malloc(sizeof(*step)) : NULL;
	if (step == NULL) {
		free(line.arguments.text);
		if (script->count < MAX_PENDING)
			return util_fail(error, ENOMEM, "out of memory");
		return util_fail(error, E2BIG, "a scenario has at most %d lines", MAX_PENDING);
	}
	*step = (struct step){.line = line, .number = number, .due = MODEL_NEVER};
	TAILQ_INSERT_TAIL(&script->steps, step, link);
	script->count++;
	return 0;
}

static int
add_lines(struct model_script *script, const char *text, size_t length, struct util_error *error)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);
	size_t at = length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;

	for (unsigned int number = 1; at < length; number++) {
		size_t end = at;
		int ret;

		while (end < length && text[end] != '\n' && text[end] != '\r')
			end++;
		ret = add_line(script, text + at, end - at, number, error);
		if (ret != 0)
			return util_fail(error, -ret, "line %u: %s", number, error->text);
		at = end + 1 + (end + 1 < length && text[end] == '\r' && text[end + 1] == '\n');
	}
	return 0;
}

static struct model_script *
new_script(struct util_error *error)
{
	struct model_script *script = calloc(1, sizeof(*script));

	if (script == NULL)
		util_fail(error, ENOMEM, "out of memory");
	else
		TAILQ_INIT(&script->steps);
	return script;
}

/* Takes over @script. With @report, the failure of a first line that runs at once is returned. */
static int
start_script(struct model *model, struct model_script *script, bool report,
	     struct util_error *error)
{
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);
	struct step *step;
	int ret = 0;

	if (model->scripts.pending + script->count > MAX_PENDING) {
		free_script(script);
		return util_fail(error, E2BIG, "more than %d lines would be pending", MAX_PENDING);
	}
	TAILQ_FOREACH(step, &script->steps, link)
		if (step->line.action != NULL && step->line.action->prepare != NULL)
			step->line.action->prepare(model, &step->line.arguments);
	script->reached = now;
	TAILQ_INSERT_TAIL(&model->scripts.list, script, link);
	model->scripts.pending += script->count;
	step = next_step(model, script, now);
	if (report && step != NULL && step->due <= now)
		ret = run_step(model, script, step, now, error);
	advance(model, script, now, MAX_PENDING);
	if (script->count == 0)
		drop_script(model, script);
	return ret;
}

/* Takes over @script, which @ret says whether to start. */
static int
finish_loading(struct model *model, struct model_script *script, int ret, bool report,
	       struct util_error *error)
{
	if (ret != 0) {
		free_script(script);
		return ret;
	}
	model_lock(model);
	ret = start_script(model, script, report, error);
	model_unlock_changed(model);
	return ret;
}

int
model_load_text(struct model *model, const char *text, size_t length, struct util_error *error)
{
	struct model_script *script;

	if (length > MAX_BYTES)
		return util_fail(error, E2BIG, "a scenario has at most %u bytes", MAX_BYTES);
	script = new_script(error);
	if (script == NULL)
		return -ENOMEM;
	return finish_loading(model, script, add_lines(script, text, length, error), false, error);
}

int
model_run(struct model *model, const char *line, struct util_error *error)
{
	size_t length = strcspn(line, "\r\n");
	struct model_script *script;

	if (line[length + strspn(line + length, "\r\n")] != '\0')
		return util_fail(error, EINVAL, "only one line can be run at a time");
	script = new_script(error);
	if (script == NULL)
		return -ENOMEM;
	return finish_loading(model, script, add_line(script, line, length, 1, error), true, error);
}

/* Returns the bytes read, or a negative errno. Opening does not wait for a FIFO's writer. */
static ssize_t
read_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	ssize_t length = 0, part = fd < 0 ? -1 : fcntl(fd, F_SETFL, 0);

	while (part >= 0 && (part = read(fd, text + length, size - length)) > 0)
		length += part;
	if (part < 0)
		length = -errno;
	if (fd >= 0)
		close(fd);
	return length;
}

int
model_load(struct model *model, const char *path, struct util_error *error)
{
	ssize_t length;
	char *text;
	int ret;

	if (path == NULL)
		return model_load_text(model, default_scenario, strlen(default_scenario), error);
	text = calloc(1, MAX_BYTES + 1);
	if (text == NULL)
		return util_fail(error, ENOMEM, "out of memory");
	length = read_file(path, text, MAX_BYTES + 1);
	if (length < 0)
		ret = util_fail(error, (int)-length, "%s", strerror((int)-length));
	else
		ret = model_load_text(model, text, length, error);
	free(text);
	return ret != 0 ? util_fail(error, -ret, "scenario %s: %s", path, error->text) : 0;
}

static void
destroy(struct model *model)
{
	for (struct model_script *script = TAILQ_FIRST(&model->scripts.list), *next; script != NULL;
	     script = next) {
		next = TAILQ_NEXT(script, link);
		drop_script(model, script);
	}
}

static const struct model_tally tallies[] = {
	{"lines_pending", MODEL_AT(scripts.pending)},
	{"lines_failed", MODEL_AT(scripts.failed)},
	{NULL},
};

const struct model_part model_script_part = {
	.tallies = tallies,
	.destroy = destroy,
	.poll = poll_scripts,
};
