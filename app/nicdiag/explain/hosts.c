/* SPDX-License-Identifier: BSD-3-Clause */

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "characters.h"
#include "hosts.h"

#define MAX_ADDRESSES 100000
#define MAX_DEVICES 100000
#define HALF_A_YEAR (183 * 24 * 3600)

struct address {
	uint64_t key;
	struct host *host;
	struct host *rival; /* another that claims it */
	struct device_names names;
};

void
hosts_init(struct hosts *hosts)
{
	*hosts = (struct hosts){TABLE_OF(struct host, MAX_HOSTS),
				TABLE_OF(struct address, MAX_ADDRESSES),
				TABLE_OF(struct device, MAX_DEVICES)};
}

void
hosts_free(struct hosts *hosts)
{
	for (size_t i = 0; i < hosts->hosts.count; i++)
		free(((struct host *)hosts->hosts.entries[i])->path);
	table_clear(&hosts->hosts);
	table_clear(&hosts->addresses);
	table_clear(&hosts->devices);
}

static void *
get(struct hosts *hosts, struct table *table, uint64_t key)
{
	void *entry = table_get(table, key);

	hosts->refused += entry == NULL;
	return entry;
}

static uint64_t
name_key(const char *name, size_t length)
{
	char lower[FINDING_TEXT_SIZE];
	size_t used = 0;

	/* The dots of an address start no domain. */
	for (; used < MIN(length, sizeof(lower)); used++) {
		if (name[used] == '.' && used + 1 < length && is_letter(name[used + 1]))
			break;
		lower[used] = (char)tolower((unsigned char)name[used]);
	}
	return XXH3_64bits(lower, used);
}

struct host *
hosts_find(const struct hosts *hosts, const char *name, size_t length)
{
	return table_find(&hosts->hosts, name_key(name, length));
}

struct host *
hosts_get(struct hosts *hosts, const char *name, size_t length)
{
	struct host *host = hosts->last_found;

	if (host != NULL && length < sizeof(host->name) && host->name[length] == '\0' &&
	    memcmp(host->name, name, length) == 0)
		return host;
	host = get(hosts, &hosts->hosts, name_key(name, length));
	if (host != NULL && host->name[0] == '\0')
		util_escape(host->name, sizeof(host->name), name, length);
	return hosts->last_found = host;
}

struct host *
hosts_get_rank(struct hosts *hosts, struct host *file, uint64_t rank)
{
	struct host *host = get(hosts, &hosts->hosts, hash_number(file->key, rank));

	if (host != NULL && host->file == NULL) {
		host->file = file;
		snprintf(host->name, sizeof(host->name), "rank %ju", (uintmax_t)rank);
	}
	return host;
}

struct host *
hosts_add_file(struct hosts *hosts, const char *path)
{
	struct host *host = get(hosts, &hosts->hosts, hash_number(1, hosts->file_count++));
	char printable[1024];

	util_escape(printable, sizeof(printable), path, strlen(path));
	return host != NULL && (host->path = strdup(printable)) != NULL ? host : NULL;
}

void
host_note_name(struct host *stand_in, struct host *host)
{
	if (stand_in->file != NULL)
		stand_in->same_as = host;
	stand_in->names_several |= stand_in->named != NULL && stand_in->named != host;
	stand_in->named = host;
}

struct host *
hosts_of_finding(struct hosts *hosts, const struct finding *finding)
{
	const char *name = finding_text(finding, T_host);
	struct host *host = name != NULL ? hosts_get(hosts, name, strlen(name)) : NULL;

	if (host == NULL)
		return finding->host;
	host->has_log = true;
	host_note_name(finding->host, host);
	return host;
}

bool
is_device_name(const char *word)
{
	static const char *const drivers[] = {"e1000", "i40e", "i915", "x86"};
	static const char *const numbered[] = {
		"ata", "bond", "br",   "cpu",  "docker", "dpdk",  "em",	   "eno",   "enp",
		"ens", "eth",  "hl",   "ib",   "ibp",	 "ibs",	  "ipv",   "irq",   "lcore",
		"mce", "md",   "mlx",  "nvme", "port",	 "rank",  "rocep", "roces", "rxe",
		"siw", "tap",  "team", "tun",  "usb",	 "virbr", "vlan",
	};
	size_t letters = 0;

	for (size_t i = 0; i < UTIL_DIM(drivers); i++)
		if (starts(word, drivers[i]))
			return true;
	while (is_letter(word[letters]))
		letters++;
	for (size_t i = 0; is_digit(word[letters]) && i < UTIL_DIM(numbered); i++)
		if (strlen(numbered[i]) == letters && starts(word, numbered[i]))
			return true;
	return false;
}

struct device_names
device_names_of(const struct finding *finding)
{
	const char *pci = finding_text(finding, T_pci);
	struct device_names names = {0};

	COPY_TEXT(names.ibdev, finding_text(finding, T_ibdev) ?: "");
	COPY_TEXT(names.netdev, finding_text(finding, T_netdev) ?: "");
	if (pci != NULL)
		snprintf(names.pci, sizeof(names.pci), "%s%s", pci[2] == ':' ? "0000:" : "", pci);
	for (char *c = names.pci; *c != '\0'; c++)
		*c = (char)tolower(*c);
	return names;
}

/* An IPv4 address and the GID that holds it have one key. Returns 0 for what is no address. */
static uint64_t
address_key(const char *address)
{
	struct in6_addr bytes = {.s6_addr = {[10] = 0xff, 0xff}};
	char text[INET6_ADDRSTRLEN];

	snprintf(text, sizeof(text), "%.*s", (int)strcspn(address, "%/"), address);
	if (inet_pton(AF_INET, text, &bytes.s6_addr[12]) == 1 ||
	    inet_pton(AF_INET6, text, &bytes) == 1)
		return XXH3_64bits(&bytes, sizeof(bytes));
	/* A bare number is an InfiniBand LID. */
	return *text != '\0' && text[strspn(text, "0123456789")] == '\0' ? hash_text(0, text) : 0;
}

static void
add_names(struct device_names *to, const struct device_names *from)
{
	if (to->ibdev[0] == '\0')
		COPY_TEXT(to->ibdev, from->ibdev);
	if (to->netdev[0] == '\0')
		COPY_TEXT(to->netdev, from->netdev);
	if (to->pci[0] == '\0')
		COPY_TEXT(to->pci, from->pci);
}

void
hosts_add_address(struct hosts *hosts, struct host *host, const char *text,
		  const struct device_names *names)
{
	uint64_t key = address_key(text);
	struct address *address = key != 0 ? get(hosts, &hosts->addresses, key) : NULL;

	if (address == NULL)
		return;
	if (address->host != NULL && address->host != host)
		address->rival = host;
	address->host = address->host ?: host;
	if (names != NULL)
		add_names(&address->names, names);
}

void
hosts_learn(struct hosts *hosts, const struct finding *finding)
{
	struct device_names names = device_names_of(finding);
	struct host *host = hosts_of_finding(hosts, finding);
	struct device *device;

	if (finding_text(finding, T_address) != NULL)
		hosts_add_address(hosts, host, finding->texts[T_address], &names);
	if (names.ibdev[0] == '\0' && (names.pci[0] == '\0' || finding->driver != DRIVER_MELLANOX))
		return;
	device =
		get(hosts, &hosts->devices, XXH3_64bits_withSeed(&names, sizeof(names), host->key));
	if (device != NULL) {
		device->host = host;
		device->names = names;
	}
}

struct host *
host_real(struct host *host)
{
	while (host->same_as != NULL)
		host = host->same_as;
	return host;
}

struct host *
hosts_by_address(const struct hosts *hosts, const char *text, struct device_names *names)
{
	const struct address *address = table_find(&hosts->addresses, address_key(text));
	struct host *host, *rival;

	if (address == NULL)
		return NULL;
	host = host_real(address->host);
	rival = host_real(address->rival ?: host);
	/* A stand-in that is still unknown may be the same host. */
	if (host != rival && host->path == NULL && host->file == NULL && rival->path == NULL &&
	    rival->file == NULL)
		return NULL;
	if (names != NULL)
		*names = address->names;
	return host->path != NULL || host->file != NULL ? rival : host;
}

static bool
same_name(const char *a, const char *b)
{
	return *a != '\0' && strcmp(a, b) == 0;
}

/* Every port may be called eth0 for a moment, so the PCI address decides where both have one. */
static bool
same_device(const struct device_names *a, const struct device_names *b)
{
	if (a->pci[0] != '\0' && b->pci[0] != '\0')
		return same_name(a->pci, b->pci);
	return same_name(a->ibdev, b->ibdev) || same_name(a->netdev, b->netdev);
}

const struct device *
host_device(const struct host *host, const struct device_names *names)
{
	const struct device *device = host->devices;

	while (device != NULL && !same_device(&device->names, names))
		device = device->next;
	return device;
}

/* The device takes the place of all that share a name with it. Its own names are the newer. */
static void
attach_device(struct hosts *hosts, struct device *device)
{
	struct device **link = &host_real(device->host)->devices;
	unsigned int count = 0;

	while (*link != NULL) {
		if (same_device(&(*link)->names, &device->names)) {
			add_names(&device->names, &(*link)->names);
			*link = (*link)->next;
		} else {
			link = &(*link)->next;
			count++;
		}
	}
	if (count < MAX_DEVICES_OF_A_HOST)
		*link = device;
	else
		hosts->refused++;
}

void
hosts_resolve(struct hosts *hosts)
{
	paths_resolve(hosts);
	for (size_t i = 0; i < hosts->hosts.count; i++) {
		struct host *host = hosts->hosts.entries[i], *real;

		if (host->file != NULL && host->same_as == NULL)
			host->same_as = host->file->same_as;
		real = host_real(host);
		real->has_log |= host->has_log;
		for (enum wall_clock clock = WALL_NONE; clock <= WALL_UTC; clock++)
			real->last_wall_ns[clock] =
				MAX(real->last_wall_ns[clock], host->last_wall_ns[clock]);
		if (real->both_clocks.boot_ns == 0)
			real->both_clocks = host->both_clocks;
		hosts->latest_ns = MAX(hosts->latest_ns, MAX(host->last_wall_ns[WALL_LOCAL],
							     host->last_wall_ns[WALL_UTC]));
	}
	for (size_t i = 0; i < hosts->devices.count; i++)
		attach_device(hosts, hosts->devices.entries[i]);
}

/* Takes the year that brings it nearest to the other stamps, or else the last time that it was. */
static void
choose_year(const struct hosts *hosts, struct tm *date)
{
	time_t latest = hosts->latest_ns != 0 ? hosts->latest_ns / (int64_t)NS_PER_SEC + HALF_A_YEAR
					      : time(NULL) + 24 * 3600;
	struct tm trial;

	date->tm_year = gmtime_r(&latest, &trial)->tm_year;
	trial = *date;
	date->tm_year -= timegm(&trial) > latest;
}

int64_t
hosts_wall_time(const struct hosts *hosts, const struct host *host, struct moment moment)
{
	const int64_t second = NS_PER_SEC;
	time_t seconds = moment.wall_ns / second;
	struct tm date;

	if (moment.clock == WALL_NONE && moment.boot_ns != 0 && host->both_clocks.boot_ns != 0)
		return hosts_wall_time(hosts, host, host->both_clocks) + moment.boot_ns -
		       host->both_clocks.boot_ns;
	if (moment.clock == WALL_NONE || moment.clock == WALL_UTC)
		return moment.wall_ns;
	gmtime_r(&seconds, &date);
	if (moment.clock == WALL_NO_YEAR)
		choose_year(hosts, &date);
	date.tm_isdst = -1;
	return (hosts->zone_known ? timegm(&date) * second - hosts->zone_ns
				  : mktime(&date) * second) +
	       moment.wall_ns % second;
}
