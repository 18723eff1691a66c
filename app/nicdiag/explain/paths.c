/* SPDX-License-Identifier: BSD-3-Clause */

/* Which host a file is of, from its own lines, from its path, or from the files beside it. */

#include <arpa/inet.h>

#include "characters.h"
#include "hosts.h"

#define MAX_PARTS 64

struct part {
	const char *text;
	size_t length;
};

/* Whether the word, less any number at its end, says what a file holds and not whose it is. */
static bool
is_generic(const char *text, size_t length)
{
	static const char words[] = " after all app archive bad before boot bz cluster console "
				    "containers counters data day "
				    "debug dmesg docker dump err error errors etc ethtool file "
				    "files good gz host hosts "
				    "ibstat ip job jobs journal journalctl json kern kernel kmsg "
				    "log logs lspci lz messages "
				    "mpi mpirun nccl new nodes old out output part paste pid pods "
				    "proc rank report results "
				    "run slurm sosreport srun stats stderr stdout step sys syslog "
				    "tar task test tgz tmp "
				    "train txt ucx var xz zip zst ";
	char word[sizeof(" journalctl ")] = " ";
	size_t letters = length;

	while (letters > 0 && is_digit(text[letters - 1]))
		letters--;
	if (letters == 0 || letters + 2 >= sizeof(word))
		return letters == 0;
	for (size_t i = 0; i < letters; i++)
		word[i + 1] = (char)tolower((unsigned char)text[i]);
	word[letters + 1] = ' ';
	/* These are hosts' names once they have a number. */
	if (strcmp(word, " host ") == 0 && (letters < length || text[length] == '-'))
		return false;
	return strstr(words, word) != NULL || is_device_name(text);
}

/* Takes what is left of "dmesg-node-17-out" without its generic words. */
static struct part
strip_generic(const char *text, const char *end)
{
	struct part name = {NULL};

	for (size_t length; text < end; text += length + 1) {
		bool is_number;

		length = MIN(strcspn(text, "-"), (size_t)(end - text));
		is_number = strspn(text, "0123456789") == length;
		/* A year starts a date. */
		if (name.text != NULL &&
		    (is_number ? starts(text, "20") && length >= 4 : is_generic(text, length)))
			break;
		if (name.text == NULL && is_letter(*text) && !is_generic(text, length))
			name.text = text;
		if (name.text != NULL)
			name.length = text + length - name.text;
	}
	return name;
}

static struct part
guess_name(struct part part, bool needs_digit)
{
	const char *end = part.text + part.length;

	for (const char *text = part.text, *stop; text < end; text = stop + 1) {
		struct part name = strip_generic(text, stop = MIN(text + strcspn(text, "._"), end));

		if (name.text != NULL &&
		    (!needs_digit || strcspn(name.text, "0123456789") < name.length))
			return name;
	}
	return (struct part){NULL};
}

/* A host that the logs name, or an address, anywhere in one part of a path. The longest wins. */
static struct host *
find_known(struct hosts *hosts, struct part part)
{
	for (size_t length = MIN(part.length, FINDING_TEXT_SIZE - 1); length > 0; length--) {
		for (const char *text = part.text; text + length <= part.text + part.length;
		     text++) {
			char word[FINDING_TEXT_SIZE];
			struct in_addr address;
			struct host *host;

			if ((text > part.text && is_alnum(text[-1])) || is_alnum(text[length]))
				continue;
			*(char *)mempcpy(word, text, length) = '\0';
			if (inet_pton(AF_INET, word, &address) == 1)
				return hosts_by_address(hosts, word, NULL)
					       ?: hosts_get(hosts, word, length);
			host = hosts_find(hosts, word, length);
			if (host != NULL && host->has_log && !is_digit(*word))
				return host;
		}
	}
	return NULL;
}

static size_t
split(const char *path, struct part *parts)
{
	size_t count = 0;

	for (const char *end; count < MAX_PARTS; path = end + 1) {
		end = strchrnul(path, '/');
		parts[count++] = (struct part){path, end - path};
		if (*end == '\0')
			break;
	}
	return count;
}

/* The host that the path names or suggests. All files share its first @shared parts. */
static struct host *
host_of_path(struct hosts *hosts, const char *path, size_t shared)
{
	struct part parts[MAX_PARTS], name = {NULL};
	size_t count = split(path, parts);
	struct host *host = NULL;

	for (size_t i = count; host == NULL && i > shared; i--)
		host = find_known(hosts, parts[i - 1]);
	/* A name is guessed only where it tells files apart, and a folder's is the better guess. */
	if (host == NULL && hosts->file_count > 1) {
		for (size_t i = count - 1; name.text == NULL && i > shared; i--)
			name = guess_name(parts[i - 1], true);
		name = name.text != NULL ? name : guess_name(parts[count - 1], true);
		for (size_t i = shared; name.text == NULL && i < count - 1; i++)
			name = guess_name(parts[i], false);
		host = name.text != NULL ? hosts_get(hosts, name.text, name.length) : NULL;
	}
	return host == NULL && shared > 0 ? find_known(hosts, parts[shared - 1]) : host;
}

/* How many folders at the start of the path are the same for every file. */
static size_t
count_shared(const struct hosts *hosts)
{
	const char *first = NULL;
	size_t length = 0, shared = 0;

	for (size_t i = 0; i < hosts->hosts.count; i++) {
		const char *path = ((const struct host *)hosts->hosts.entries[i])->path;

		if (path != NULL && first == NULL)
			length = strlen(first = path);
		while (path != NULL && strncmp(first, path, length) != 0)
			length--;
	}
	for (size_t i = 0; i < length; i++)
		shared += first[i] == '/';
	return MIN(shared, MAX_PARTS - 1);
}

/* The files of one folder, or of one guessed name, may all name the same host. */
struct group {
	uint64_t key;
	struct host *named;
	bool names_several;
};

static struct group *
group_of(struct table *groups, const struct host *file, const struct host *by_path)
{
	const char *name = strrchr(file->path, '/') ?: file->path;

	return table_get(groups, by_path != NULL ? by_path->key
						 : XXH3_64bits(file->path, name - file->path));
}

void
paths_resolve(struct hosts *hosts)
{
	struct table groups = TABLE_OF(struct group, MAX_HOSTS);
	size_t shared = count_shared(hosts), count = hosts->hosts.count;

	for (size_t i = 0; i < count; i++) {
		struct host *file = hosts->hosts.entries[i], *by_path;
		struct group *group;

		if (file->path == NULL)
			continue;
		by_path = host_of_path(hosts, file->path, shared);
		/* An address may lead back to a stand-in, which must not come to stand for itself.
		 */
		file->same_as = by_path != NULL && by_path->path == NULL && by_path->file == NULL
					? by_path
					: NULL;
		group = file->named != NULL ? group_of(&groups, file, file->same_as) : NULL;
		if (group == NULL)
			continue;
		group->names_several |= file->names_several ||
					(group->named != NULL && group->named != file->named);
		group->named = file->named;
	}
	for (size_t i = 0; i < count; i++) {
		struct host *file = hosts->hosts.entries[i];
		const struct group *group;

		if (file->path == NULL)
			continue;
		group = group_of(&groups, file, file->same_as);
		if (file->named != NULL)
			file->same_as = file->names_several ? NULL : file->named;
		else if (group != NULL && group->named != NULL && !group->names_several &&
			 (file->same_as == NULL || !file->same_as->has_log))
			file->same_as = group->named;
	}
	table_clear(&groups);
}
