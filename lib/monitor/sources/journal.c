/* SPDX-License-Identifier: BSD-3-Clause */

/* Looks after the journal's file: shows that the monitor runs, and replaces a file that is lost. */

#include "errors.h"
#include "source.h"

static int
replace_file(struct monitor *monitor, struct util_error *error)
{
	struct journal *journal = journal_of(monitor);
	int ret;

	poll_pause(monitor);
	ret = journal_repair(journal, error);
	poll_resume(monitor);
	if (ret == 0)
		post_notice(monitor, LOG_WARNING,
			    "the journal's file was truncated or removed, or its disk was full; "
			    "records "
			    "now go to %s. It never grows, so it needs no rotation",
			    journal_path(journal));
	return ret;
}

static uint64_t
look_after(struct source *source, uint64_t now)
{
	struct journal_clock clock = errors_clock(source->monitor);
	struct journal *journal = journal_of(source->monitor);
	struct util_error error;
	int ret = journal_check(journal, &error);

	if (ret > 0)
		ret = replace_file(source->monitor, &error);
	source_status(source, ret < 0 ? error.text : NULL);
	if (monitor_is_running(source->monitor))
		journal_set_clock(journal, &clock);
	/* On the whole second, so that all devices share one wake-up. */
	return roundup(now + 1, NS_PER_SEC);
}

/* The last records may be in memory only, if the file was lost within the last second. */
static void
finish(struct source *source)
{
	struct journal_clock clock = errors_clock(source->monitor);
	struct util_error error;

	journal_set_clock(journal_of(source->monitor), &clock);
	if (journal_check(journal_of(source->monitor), &error) > 0)
		replace_file(source->monitor, &error);
}

const struct source_ops journal_source = {
	.name = "journal",
	.size = sizeof(struct source),
	.worker = look_after,
	.finish = finish,
};
