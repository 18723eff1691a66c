/* SPDX-License-Identifier: BSD-3-Clause */

/* Each port keeps a bounded number of journals, but ports that come and go have ever new names. */

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "daemon.h"

#define MAX_BYTES (UINT64_C(1) << 30)

static bool
is_in_use(const struct daemon *daemon, const char *file)
{
	for (size_t i = 0; i < UTIL_DIM(daemon->ports); i++) {
		const struct monitor *monitor = daemon->ports[i].monitor;

		if (monitor != NULL &&
		    strcmp(basename(journal_path(monitor_journal(monitor))), file) == 0)
			return true;
	}
	return false;
}

/* Returns the size of all journals, and gives the oldest that may go, if there is one. */
static uint64_t
measure(const struct daemon *daemon, DIR *directory, char oldest[NAME_MAX + 1])
{
	const struct dirent *entry;
	time_t oldest_time = 0;
	uint64_t total = 0;
	struct stat status;

	oldest[0] = '\0';
	rewinddir(directory);
	while ((entry = readdir(directory)) != NULL) {
		if (fnmatch("nicdiag_*.journal?(.*)", entry->d_name, FNM_EXTMATCH) != 0 ||
		    fnmatch("*.incident", entry->d_name, 0) == 0 ||
		    fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		total += (uint64_t)status.st_size;
		if ((oldest[0] == '\0' || status.st_mtime < oldest_time) &&
		    !is_in_use(daemon, entry->d_name)) {
			snprintf(oldest, NAME_MAX + 1, "%s", entry->d_name);
			oldest_time = status.st_mtime;
		}
	}
	return total;
}

void
journals_prune(const struct daemon *daemon)
{
	DIR *directory = opendir(daemon->config.state_dir);
	char oldest[NAME_MAX + 1];

	if (directory == NULL)
		return;
	while (measure(daemon, directory, oldest) > MAX_BYTES && oldest[0] != '\0' &&
	       unlinkat(dirfd(directory), oldest, 0) == 0)
		daemon_log(LOG_INFO, "removed %s, since the journals took over 1 GiB", oldest);
	closedir(directory);
}
