/* SPDX-License-Identifier: BSD-3-Clause */

/* A directory of incidents: where it is, what it holds, and how it stays within its limits. */

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "incident_private.h"

#define DRAFT_ENDING ".incident-draft"

static const char *
absolute_variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value != NULL && value[0] == '/' ? value : NULL;
}

void
incident_default_dir(char path[PATH_MAX])
{
	const char *service = absolute_variable("STATE_DIRECTORY");
	const char *state = absolute_variable("XDG_STATE_HOME");
	const char *home = absolute_variable("HOME");

	/* systemd joins a service's directories with colons. */
	if (service != NULL)
		snprintf(path, PATH_MAX, "%.*s", (int)strcspn(service, ":"), service);
	else if (geteuid() == 0)
		snprintf(path, PATH_MAX, "/var/lib/nicdiag");
	else if (state != NULL)
		snprintf(path, PATH_MAX, "%s/nicdiag", state);
	else if (home != NULL)
		snprintf(path, PATH_MAX, "%s/.local/state/nicdiag", home);
	else
		path[0] = '\0';
}

static uint64_t
number_fact(const struct journal *journal, const char *name)
{
	char text[JOURNAL_FACT_SIZE];

	journal_get_fact(journal, name, text);
	return strtoull(text, NULL, 10);
}

/* Fills in all but the path. Returns false if there is no such regular file. */
static bool
describe(struct incident *incident)
{
	struct journal_status status;
	struct util_error error;
	struct journal *journal;
	struct stat file;

	if (lstat(incident->path, &file) != 0 || !S_ISREG(file.st_mode))
		return false;
	incident->bytes = (uint64_t)file.st_size;
	if (journal_open_header(incident->path, &journal, &error) == 0) {
		journal_get_info(journal, &incident->info);
		journal_get_marks(journal, &incident->marks);
		journal_get_status(journal, &status);
		incident->state = status.state;
		incident->time_ns = number_fact(journal, FACT_TIME);
		incident->monotonic_ns = number_fact(journal, FACT_MONOTONIC);
		journal_get_fact(journal, "application", incident->application);
		journal_get_fact(journal, FACT_CAUSE, incident->cause);
		journal_get_fact(journal, FACT_SUMMARY, incident->summary);
		journal_close(journal);
	} else {
		incident->state = JOURNAL_CLOSED;
		snprintf(incident->summary, sizeof(incident->summary), "%s", error.text);
	}
	if (incident->cause[0] == '\0')
		snprintf(incident->cause, sizeof(incident->cause), "unknown");
	if (incident->time_ns == 0)
		incident->time_ns = (uint64_t)file.st_mtime * NS_PER_SEC;
	return true;
}

static bool
ends_with(const char *name, const char *ending)
{
	size_t length = strlen(name);

	return length > strlen(ending) && strcmp(name + length - strlen(ending), ending) == 0;
}

static int
by_age(const void *left, const void *right)
{
	const struct incident *a = left, *b = right;

	/* The wall clock may have stepped within a run. */
	uint64_t a_ns = a->info.run == b->info.run ? a->monotonic_ns : a->time_ns;
	uint64_t b_ns = a->info.run == b->info.run ? b->monotonic_ns : b->time_ns;

	return (a_ns > b_ns) - (a_ns < b_ns);
}

static int
list_files(const char *directory, const char *ending, struct incident **list,
	   struct util_error *error)
{
	DIR *entries = opendir(directory);
	const struct dirent *entry;
	int count = 0;

	*list = NULL;
	if (entries == NULL && errno == ENOENT)
		return 0;
	if (entries == NULL)
		return util_fail(error, errno, "cannot read %s: %s", directory, strerror(errno));
	while ((entry = readdir(entries)) != NULL) {
		struct incident *longer;

		if (!ends_with(entry->d_name, ending))
			continue;
		longer = reallocarray(*list, count + 1, sizeof(**list));
		if (longer == NULL)
			break;
		*list = longer;
		longer[count] = (struct incident){0};
		snprintf(longer[count].path, PATH_MAX, "%s/%s", directory, entry->d_name);
		count += describe(&longer[count]);
	}
	closedir(entries);
	if (entry != NULL) {
		free(*list);
		*list = NULL;
		return util_fail(error, ENOMEM, "no memory to list %s", directory);
	}
	if (count > 0)
		qsort(*list, count, sizeof(**list), by_age);
	return count;
}

int
incident_list(const char *directory, struct incident **list, struct util_error *error)
{
	return list_files(directory, INCIDENT_ENDING, list, error);
}

bool
incident_same_origin(const struct incident *a, const struct incident *b)
{
	/* A run that is still waiting for its port has no address yet. */
	bool same_device = a->info.pci[0] == '\0' || b->info.pci[0] == '\0' ||
			   strcmp(a->info.pci, b->info.pci) == 0;

	return same_device && strcmp(a->info.name, b->info.name) == 0 &&
	       strcmp(a->application, b->application) == 0;
}

/* The oldest that has an earlier one like it, so that the first of each kind goes last. */
static int
most_dispensable(const struct incident *list, int count)
{
	int oldest = -1;

	for (int i = 0; i < count; i++) {
		if (list[i].state == JOURNAL_LIVE)
			continue;
		if (oldest < 0)
			oldest = i;
		for (int earlier = 0; earlier < i; earlier++)
			if (incident_same_origin(&list[earlier], &list[i]) &&
			    strcmp(list[earlier].cause, list[i].cause) == 0)
				return i;
	}
	return oldest;
}

static bool
is_within_limits(const struct incident *list, int count)
{
	uint64_t bytes = 0;

	for (int i = 0; i < count; i++)
		bytes += list[i].bytes;
	return count <= INCIDENT_MAX_COUNT && bytes <= INCIDENT_MAX_BYTES;
}

void
incident_make_room(const struct incident *incident)
{
	char directory[PATH_MAX];
	struct util_error ignored;
	struct incident *list;
	int count, victim;

	memcpy(directory, incident->path, PATH_MAX);
	*strrchr(directory, '/') = '\0';
	count = list_files(directory, DRAFT_ENDING, &list, &ignored);
	/* A draft that nobody is writing was left by a crash. */
	for (int i = 0; list != NULL && i < count; i++)
		if (list[i].state == JOURNAL_CRASHED)
			unlink(list[i].path);
	free(list);
	count = incident_list(directory, &list, &ignored);
	while (list != NULL && !is_within_limits(list, count) &&
	       (victim = most_dispensable(list, count)) >= 0) {
		unlink(list[victim].path);
		memmove(&list[victim], &list[victim + 1],
			(size_t)(--count - victim) * sizeof(*list));
	}
	free(list);
}

int
incident_lock(const char *path, int flags, struct util_error *error)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
	int fd = util_fd_own(util_open_private(path, O_RDWR | flags, error));
	int ret;

	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) == 0)
		return fd;
	ret = util_fail(error, errno, "cannot lock %s: %s", path, strerror(errno));
	util_fd_close(fd);
	return ret;
}

/* Such as 20250301T140500.123456Z-net_nicdiag0-4242, with the process's id last. */
static void
make_name(const struct incident *incident, char name[NAME_MAX])
{
	time_t seconds = (time_t)(incident->time_ns / NS_PER_SEC);
	char date[sizeof("20250301T140500")] = "";
	struct tm utc;

	if (gmtime_r(&seconds, &utc) != NULL)
		strftime(date, sizeof(date), "%Y%m%dT%H%M%S", &utc);
	snprintf(name, NAME_MAX, "%s.%06" PRIu64 "Z-%s-%" PRIu32, date,
		 incident->time_ns % NS_PER_SEC / NS_PER_US, incident->info.name,
		 incident->info.pid);
	for (char *letter = name; *letter != '\0'; letter++)
		if (!isalnum((unsigned char)*letter) && strchr(".-", *letter) == NULL)
			*letter = '_';
}

/* The fault may be about to take the machine down, so the file and its name go to the disk now. */
static void
sync_to_disk(const char *directory, int fd)
{
	int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	fdatasync(fd);
	if (directory_fd < 0)
		return;
	fsync(directory_fd);
	close(directory_fd);
}

int
incident_save(const char *directory, struct incident *incident, struct journal_excerpt *excerpt,
	      const struct journal *journal, struct util_error *error)
{
	char name[NAME_MAX], draft[PATH_MAX];
	int ret;

	make_name(incident, name);
	if (snprintf(draft, PATH_MAX, "%s/%s" DRAFT_ENDING, directory, name) >= PATH_MAX)
		return util_fail(error, ENAMETOOLONG, "the state directory's path is too long");
	snprintf(incident->path, PATH_MAX, "%s/%s" INCIDENT_ENDING, directory, name);
	ret = util_make_directories(directory, error);
	if (ret < 0)
		return ret;
	excerpt->fd = incident_lock(draft, O_CREAT | O_TRUNC, error);
	if (excerpt->fd < 0)
		return excerpt->fd;
	ret = journal_excerpt_begin(excerpt, journal);
	if (ret == 0 && rename(draft, incident->path) != 0)
		ret = -errno;
	if (ret == 0) {
		sync_to_disk(directory, excerpt->fd);
		incident_make_room(incident);
		return 0;
	}
	unlink(draft);
	util_fd_close(excerpt->fd);
	excerpt->fd = -1;
	return util_fail(error, -ret, "cannot write in %s: %s", directory, strerror(-ret));
}
