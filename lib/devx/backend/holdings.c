/* SPDX-License-Identifier: BSD-3-Clause */

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "holdings.h"
#include "util.h"

#define FD_LINE "fd "

struct listing {
	const char *word;
	FILE *out;
};

bool
holdings_visit_fds(bool (*visit)(void *arg, int fd, const char *name), void *arg)
{
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;
	bool done = false;

	if (directory == NULL)
		return false;
	while (!done && (entry = readdir(directory)) != NULL) {
		char name[128] = "";

		if (readlinkat(dirfd(directory), entry->d_name, name, sizeof(name) - 1) > 0)
			done = visit(arg, (int)strtol(entry->d_name, NULL, 10), name);
	}
	closedir(directory);
	return done;
}

static bool
is_device(const char *text, const char *word)
{
	return strstr(text, word) != NULL &&
	       (strstr(text, "/dev/") != NULL || strstr(text, "anon_inode:") != NULL);
}

static bool
list_fd(void *arg, int fd, const char *name)
{
	const struct listing *listing = arg;

	if (is_device(name, listing->word))
		fprintf(listing->out, FD_LINE "%d %s\n", fd, name);
	return false;
}

/* Returns a line for each descriptor and each mapping of such a device, or NULL. */
static char *
list(const char *word)
{
	char *text = NULL, *line = NULL;
	size_t size, line_size;
	struct listing listing = {word, open_memstream(&text, &size)};
	FILE *maps = fopen("/proc/self/maps", "re");

	if (listing.out != NULL) {
		holdings_visit_fds(list_fd, &listing);
		while (maps != NULL && getline(&line, &line_size, maps) > 0)
			if (is_device(line, word))
				fputs(line, listing.out);
		fclose(listing.out);
	}
	if (maps != NULL)
		fclose(maps);
	free(line);
	return text;
}

void
holdings_begin(struct holdings *holdings, const char *word)
{
	*holdings = (struct holdings){.word = word, .before = list(word)};
}

static void
claim_mapping(const char *line)
{
	char *dash;
	uintptr_t start = strtoull(line, &dash, 16), end = strtoull(dash + 1, NULL, 16);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	madvise((void *)start, end - start, MADV_DONTFORK);
}

void
holdings_claim(struct holdings *holdings, bool descriptors)
{
	char *after = holdings->before != NULL ? list(holdings->word) : NULL, *rest = after;

	for (const char *line; rest != NULL && (line = strsep(&rest, "\n"))[0] != '\0';) {
		if (strstr(holdings->before, line) != NULL)
			continue;
		if (strncmp(line, FD_LINE, strlen(FD_LINE)) != 0)
			claim_mapping(line);
		else if (descriptors && holdings->fd_count < HOLDINGS_MAX_FDS)
			holdings->fds[holdings->fd_count++] =
				util_fd_own((int)strtol(line + strlen(FD_LINE), NULL, 10));
	}
	free(after);
	free(holdings->before);
	holdings->before = NULL;
}

void
holdings_release(struct holdings *holdings)
{
	while (holdings->fd_count > 0)
		util_fd_disown(holdings->fds[--holdings->fd_count]);
}
