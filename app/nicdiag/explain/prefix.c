/* SPDX-License-Identifier: BSD-3-Clause */

/* What quoting, loggers and launchers put before a line: its time, its host and its process. */

#include "scanner.h"

#define MAX_PREFIXES 6
#define MAX_RANK_DIGITS 6 /* the offset of a hex row has eight */
#define QUARTER_HOUR ((int64_t)(NS_PER_SEC * 15 * 60))
#define MAX_ZONE (56 * QUARTER_HOUR)

static const char *
skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

static const char *
skip_quoting(const char *text)
{
	while (*text == '>' || *text == '|' || *text == ' ' || *text == '\t' ||
	       (text[0] == '#' && text[1] == ' '))
		text++;
	return text;
}

static const char *
word_end(const char *text)
{
	while (!is_space(*text))
		text++;
	return text;
}

/* A line that has local time and UTC shows the zone of the others. */
static void
learn_zone(struct hosts *hosts, const struct moment *a, const struct moment *b)
{
	const struct moment *local = a->clock == WALL_LOCAL ? a : b, *utc = local == a ? b : a;
	int64_t apart = local->wall_ns - utc->wall_ns + MAX_ZONE + QUARTER_HOUR / 2;

	if (local->clock != WALL_LOCAL || utc->clock != WALL_UTC || apart < 0 ||
	    apart > 2 * MAX_ZONE)
		return;
	hosts->zone_ns = apart / QUARTER_HOUR * QUARTER_HOUR - MAX_ZONE;
	hosts->zone_known = true;
}

/* HOST TAG: or HOST TAG[PID]:, after the time. */
static const char *
read_sender(struct prefix_reader *reader, const char *text, struct prefix *prefix)
{
	const char *host_end = skip_name(text), *tag = host_end + 1, *end;
	bool kernel;

	if (host_end == text || *host_end != ' ' || !(is_letter(*tag) || *tag == '/') ||
	    (end = word_end(tag))[-1] != ':')
		return text;
	kernel = starts(tag, "kernel:");
	/* Only syslog leaves out the year. After any other time, any two words could follow. */
	if (!kernel && prefix->moment.clock != WALL_NO_YEAR &&
	    match_shape(end - strlen("9]:"), "9]:") == NULL &&
	    hosts_find(reader->hosts, text, host_end - text) == NULL)
		return text;
	prefix->log_host = hosts_get(reader->hosts, text, host_end - text);
	prefix->process = kernel ? 0 : XXH3_64bits(tag, end - tag);
	return end;
}

static const char *
read_stamp(struct prefix_reader *reader, const char *text, struct prefix *prefix)
{
	struct stamp stamp;
	const char *end = stamp_read(text, &stamp);

	if (end == NULL)
		return NULL;
	prefix->stamped = true;
	if (stamp.zone_ns != 0 && !reader->hosts->zone_known) {
		reader->hosts->zone_ns = stamp.zone_ns;
		reader->hosts->zone_known = true;
	}
	learn_zone(reader->hosts, &prefix->moment, &stamp.moment);
	if (stamp.moment.clock > prefix->moment.clock) {
		prefix->moment.clock = stamp.moment.clock;
		prefix->moment.wall_ns = stamp.moment.wall_ns;
	}
	prefix->moment.boot_ns = stamp.moment.boot_ns ?: prefix->moment.boot_ns;
	/* Kubernetes writes the stream after the time, and Open vSwitch a number, a module and a
	 * level. */
	if (starts(end, " stdout F") || starts(end, " stderr F"))
		return end + strlen(" stdout F");
	if (match_shape(end, "|99999") != NULL)
		return (const char *)memrchr(end, '|', word_end(end) - end) + 1;
	return read_sender(reader, skip_blanks(end), prefix);
}

/* What makes a plain word before a colon a host's name: the line goes on as one of ours does. */
static bool
starts_like_a_log(const char *text)
{
	static const char *const words[] = {"mlx",  "infiniband ", "link mlx", "/sys/",
					    "0000", "rx_",	   "tx_",      "NIC statistics",
					    "CA '", "hca_id"};
	struct stamp stamp;

	for (size_t i = 0; i < UTIL_DIM(words); i++)
		if (starts(text, words[i]))
			return true;
	return stamp_read(text, &stamp) != NULL;
}

/* pdsh and clush write "HOST: ", as any program may write its own name. */
static const char *
read_host_label(struct prefix_reader *reader, const char *text, struct prefix *prefix)
{
	static const char programs[] =
		" date dmesg dpdk error info kernel message msg output stderr "
		"stdout testpmd time vnet vpp warning ";
	const char *end = skip_name(text);
	size_t length = end - text;
	char word[FINDING_TEXT_SIZE + 2];
	bool numbered;

	if (end[0] != ':' || !is_space(end[1]) || length == 0 || length >= FINDING_TEXT_SIZE ||
	    memchr(text, '_', length) != NULL)
		return NULL;
	if (hosts_find(reader->hosts, text, length) == NULL) {
		snprintf(word, sizeof(word), " %.*s ", (int)length, text);
		numbered = strpbrk(word, "0123456789") != NULL;
		if (is_digit(*text)
			    ? strchr(word, '.') == strrchr(word, '.')
			    : !islower((unsigned char)*text) || is_device_name(text) ||
				      strstr(programs, word) != NULL ||
				      !(numbered || starts_like_a_log(skip_blanks(end + 1))))
			return NULL;
	}
	prefix->log_host = hosts_get(reader->hosts, text, length);
	return end + 1;
}

/* srun's "3: ", mpirun's "[1,3]<stdout>:" and PyTorch's "[rank3]:". */
static const char *
read_rank(struct prefix_reader *reader, const char *text, struct prefix *prefix)
{
	const char *end = NULL, *comma;
	uint64_t rank;

	if (starts(text, "[rank")) {
		end = read_digits(text + strlen("[rank"), 10, &rank);
		end = end != NULL ? match_shape(end, "]:") : NULL;
	} else if (*text == '[') {
		comma = text + strcspn(text, ", ]\n");
		end = *comma == ',' ? read_digits(comma + 1, 10, &rank) : NULL;
		end = end != NULL ? end + strcspn(end, "< \n") : NULL;
		end = end != NULL ? match_shape(end, "<stdAAA>:") : NULL;
	} else if (!prefix->stamped && (end = read_digits(text, 10, &rank)) != NULL) {
		if (end - text > MAX_RANK_DIGITS || end[0] != ':' || !is_space(end[1]))
			return NULL;
		/* A wrapped line may start like that, but then the lines around it do not. */
		end = reader->numbered || reader->next_is_numbered ? end + 1 : NULL;
		prefix->numbered = end != NULL;
	}
	if (end != NULL && !prefix->has_rank) {
		prefix->has_rank = true;
		prefix->process = rank + 1;
	}
	return end;
}

/* /dev/kmsg's "6,1234,5140900,-;", the level in "<6>", and the caller in "[ T123]". */
static const char *
read_kernel_fields(const char *text, struct prefix *prefix)
{
	const char *end = text;
	uint64_t number = 0;

	if (match_shape(text, "<9>") != NULL)
		return text + strlen("<6>");
	if (*text == '[' && prefix->stamped) {
		end = skip_blanks(text + 1);
		end = *end == 'T' || *end == 'C' ? read_digits(end + 1, 10, &number) : NULL;
		return end != NULL && *end == ']' ? end + 1 : NULL;
	}
	for (int i = 0; i < 3; i++, end++)
		if ((end = read_digits(end, 10, &number)) == NULL || *end != ',')
			return NULL;
	end += strcspn(end, "; \n");
	if (*end != ';' || number > MAX_BOOT_NS / NS_PER_US)
		return NULL;
	prefix->stamped = true;
	prefix->moment.boot_ns = (int64_t)(number * NS_PER_US);
	return end + 1;
}

/* NCCL's "HOST:PID:THREAD [GPU]" and UCX's "[HOST:PID:THREAD". They stay in the text. */
static struct host *
find_process_host(struct hosts *hosts, const char *text)
{
	const char *name = text + (*text == '['), *end = skip_name(name), *rest;
	uint64_t pid;

	if (*end != ':' || end == name || memchr(name, '_', end - name) != NULL)
		return NULL;
	if (*text == '[') {
		rest = read_digits(end + 1, 10, &pid);
		rest = rest != NULL && is_letter(*name) ? match_shape(skip_blanks(rest), ":9")
							: NULL;
	} else {
		rest = word_end(end);
		rest = rest > end + 1 && match_shape(rest, " [9") != NULL ? strchr(rest, ']')
									  : NULL;
		rest = rest != NULL && is_alnum(end[1]) && rest[1] == ' ' ? rest : NULL;
	}
	return rest != NULL ? hosts_get(hosts, name, end - name) : NULL;
}

/* What follows a prompt is another command's output, from the host that the prompt names. */
static void
read_prompt(struct prefix_reader *reader, const char *text)
{
	const char *at = skip_name(text + (*text == '[')), *end, *mark;

	if (starts(text, "$ "))
		reader->commands++;
	if (*at != '@' || (end = skip_name(at + 1)) == at + 1 || *end != (*text == '[' ? ' ' : ':'))
		return;
	mark = end + 1 + strcspn(end + 1, "#$ \n");
	if (*mark != '#' && *mark != '$')
		return;
	reader->commands++;
	reader->shell = hosts_get(reader->hosts, at + 1, end - at - 1);
}

/* dshbak and clush -b put a host's name between two rules, and head and tail a file's in arrows. */
static void
read_banner(struct prefix_reader *reader, const char *text)
{
	bool rule = starts(text, "--------") && text[strspn(text, "-")] == '\n';
	const char *end;
	char path[256];

	if (rule && reader->banner[0] != '\0') {
		reader->shell = hosts_get(reader->hosts, reader->banner, strlen(reader->banner));
		reader->commands++;
	}
	reader->banner[0] = '\0';
	if (reader->after_rule && islower((unsigned char)*text) &&
	    *(end = skip_name(text)) == '\n' &&
	    strcspn(text, "0123456789\n") < (size_t)(end - text) && !is_device_name(text) &&
	    memchr(text, '_', end - text) == NULL)
		util_escape(reader->banner, sizeof(reader->banner), text, end - text);
	reader->after_rule = rule;
	if (starts(text, "==> ") && starts(end = word_end(text + 4), " <==")) {
		snprintf(path, sizeof(path), "%.*s", (int)(end - text - 4), text + 4);
		if (strpbrk(path, "./") != NULL && strstr(path, "counters/") == NULL &&
		    !starts(path, "/sys/")) {
			reader->file = hosts_add_file(reader->hosts, path) ?: reader->file;
			reader->shell = NULL;
		}
	}
}

/* A line of /etc/hosts: an address, and then nothing but names. */
static void
read_hosts_entry(struct hosts *hosts, const char *text)
{
	const char *end = text + strspn(text, "0123456789."), *name = skip_blanks(end),
		   *rest = name;
	char address[sizeof("255.255.255.255")];
	struct host *host;

	if (name == end || end - text < (ptrdiff_t)strlen("1.1.1.1") ||
	    end - text >= (ptrdiff_t)sizeof(address) || memchr(text, '.', 4) == NULL ||
	    !is_letter(*name))
		return;
	while (is_letter(*rest))
		rest = skip_blanks(skip_name(rest));
	*(char *)mempcpy(address, text, end - text) = '\0';
	if ((*rest == '\n' || *rest == '#') && strchr(address, '.') != strrchr(address, '.') &&
	    (host = hosts_get(hosts, name, skip_name(name) - name)) != NULL)
		hosts_add_address(hosts, host, address, NULL);
}

/* Decides whose line it is, and notes that the host was alive then. */
static void
settle_host(struct prefix_reader *reader, const char *text, struct prefix *prefix)
{
	struct host *named = find_process_host(reader->hosts, text) ?: prefix->log_host;
	struct host *stand_in = reader->file, *host;
	const struct moment *moment = &prefix->moment;

	if (prefix->has_rank && prefix->log_host == NULL)
		stand_in = hosts_get_rank(reader->hosts, reader->file, prefix->process - 1)
				   ?: stand_in;
	if (named != NULL)
		host_note_name(stand_in, named);
	host = named ?: prefix->has_rank || reader->shell == NULL ? stand_in : reader->shell;
	prefix->host = host;
	prefix->stream = prefix->log_host != NULL ? prefix->log_host->key + prefix->process
						  : prefix->process;
	prefix->command = reader->commands;
	host->has_log |= host != reader->file || prefix->stamped;
	host->last_wall_ns[moment->clock] = MAX(host->last_wall_ns[moment->clock], moment->wall_ns);
	if (moment->clock != WALL_NONE && moment->boot_ns != 0)
		host->both_clocks = *moment;
}

const char *
prefix_read(struct prefix_reader *reader, const char *line, struct prefix *prefix)
{
	const char *text = skip_quoting(line), *end;

	for (int i = 0; i < MAX_PREFIXES; i++, text = skip_quoting(end)) {
		end = read_stamp(reader, text, prefix);
		if (end == NULL && !is_letter(*text))
			end = read_rank(reader, text, prefix) ?: read_kernel_fields(text, prefix);
		if (end == NULL && i == 0 && !prefix->stamped)
			end = read_host_label(reader, text, prefix);
		if (end == NULL)
			break;
	}
	reader->numbered = prefix->numbered;
	if (!prefix->stamped && prefix->log_host == NULL && !prefix->has_rank) {
		read_prompt(reader, text);
		read_banner(reader, text);
	}
	if (is_digit(*text) && !prefix->stamped)
		read_hosts_entry(reader->hosts, text);
	settle_host(reader, text, prefix);
	return text;
}
