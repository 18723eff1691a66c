/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether EAL would load the plugin. The tool links no DPDK, so a child process tries it. */

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor.h"

#define PLUGIN "librte_net_nicdiag.so"
#define BUILT_PLUGIN "/../../drivers/net/nicdiag/" PLUGIN
#define INSTALLED_PLUGIN NICDIAG_PMD_DIR "/" PLUGIN
#define INFO_MARK "PMD_INFO_STRING="
#define REBUILD "build the plugin against the DPDK that your application uses"
#define LOAD_SECONDS 60

struct release {
	unsigned int year;
	unsigned int month;
};

/* What the child saw. */
struct trial {
	char failure[DOCTOR_TEXT_SIZE];
	char version[HOST_NAME_SIZE]; /* DPDK 22.11.11 */
};

static bool
resolve(const char *directory, const char *file, char path[PATH_MAX])
{
	char joined[2 * PATH_MAX];

	snprintf(joined, sizeof(joined), "%s%s", directory, file);
	return realpath(joined, path) != NULL;
}

/* In the tool's build tree, else where it is installed below a --destdir, which may be /. */
static bool
find_plugin(char path[PATH_MAX])
{
	char directory[PATH_MAX];
	char *end;

	if (realpath("/proc/self/exe", directory) == NULL)
		snprintf(directory, sizeof(directory), "/");
	for (bool beside = true; (end = strrchr(directory, '/')) != NULL; beside = false) {
		*end = '\0';
		if ((beside && resolve(directory, BUILT_PLUGIN, path)) ||
		    resolve(directory, INSTALLED_PLUGIN, path))
			return true;
	}
	return false;
}

/* EAL's rule: nobody else may be able to write the file or any directory above it. */
static bool
find_world_writable(const char *plugin, char path[PATH_MAX])
{
	struct stat status;

	snprintf(path, PATH_MAX, "%s", plugin);
	for (char *end = strchr(path, '\0'); end > path; end = strrchr(path, '/')) {
		*end = '\0';
		if (stat(path, &status) == 0 && (status.st_mode & S_IWOTH) != 0)
			return true;
	}
	return false;
}

static bool
parse_release(const char *text, struct release *release)
{
	char *end;

	if (text == NULL)
		return false;
	release->year = strtoul(text + strcspn(text, "0123456789"), &end, 10);
	release->month = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
	return release->month != 0;
}

static bool
parse_info(const char *image, size_t size, struct release *release)
{
	const char *start = memmem(image, size, INFO_MARK, strlen(INFO_MARK));
	json_t *info;
	bool found;

	if (start == NULL)
		return false;
	start += strlen(INFO_MARK);
	info = json_loadb(start, strnlen(start, image + size - start), JSON_DISABLE_EOF_CHECK,
			  NULL);
	found = parse_release(json_string_value(json_object_get(info, "dpdk")), release);
	json_decref(info);
	return found;
}

/* The DPDK release that the plugin was built for. Returns 0 or a negative errno. */
static int
read_release(const char *path, struct release *release)
{
	size_t size;
	void *image = doctor_map(path, &size);
	bool found;

	if (image == NULL)
		return -errno;
	found = parse_info(image, size, release);
	munmap(image, size);
	return found ? 0 : -ENOEXEC;
}

static void
load_here(const char *path, struct trial *trial)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void *symbol = plugin != NULL ? dlsym(plugin, "rte_version") : NULL;

	if (symbol == NULL) {
		snprintf(trial->failure, sizeof(trial->failure), "%s", dlerror());
		return;
	}
	snprintf(trial->version, sizeof(trial->version), "%s", ((const char *(*)(void))symbol)());
}

static void
load_in_child(const char *path, struct trial *result)
{
	struct trial *trial = mmap(NULL, sizeof(*trial), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = trial != MAP_FAILED ? fork() : -1;

	if (child == 0) {
		alarm(LOAD_SECONDS);
		load_here(path, trial);
		_exit(0);
	}
	if (child < 0) {
		snprintf(result->failure, sizeof(result->failure), "cannot start a process: %s",
			 strerror(errno));
	} else {
		waitpid(child, NULL, 0);
		*result = *trial;
	}
	if (result->failure[0] == '\0' && result->version[0] == '\0')
		snprintf(result->failure, sizeof(result->failure), "it crashed or hung the loader");
	if (trial != MAP_FAILED)
		munmap(trial, sizeof(*trial));
}

/* Drivers use DPDK's internal structures, which change even where the soname does not. */
static bool
check_release(struct checks *checks, const char *path, const struct release *built,
	      const struct trial *trial)
{
	struct release installed;

	if (trial->failure[0] != '\0') {
		checks_add(checks, CHECK_FAILED, "dpdk",
			   "install that release's shared libraries, or " REBUILD,
			   "%s is built for DPDK %u.%02u, and does not load: %s", path, built->year,
			   built->month, trial->failure);
		return false;
	}
	if (!parse_release(trial->version, &installed) || installed.year != built->year ||
	    installed.month != built->month) {
		checks_add(checks, CHECK_FAILED, "dpdk", REBUILD,
			   "%s is built for DPDK %u.%02u, but this host has %s", path, built->year,
			   built->month, trial->version);
		return false;
	}
	checks_add(checks, CHECK_OK, "dpdk", NULL, "%s, the release that the plugin is built for",
		   trial->version);
	return true;
}

/* EAL loads whatever is in its own drivers' directory, and dies of a second copy. */
static void
check_copies(struct checks *checks, char load[PATH_MAX])
{
	char automatic[PATH_MAX];

	if (realpath(INSTALLED_PLUGIN, automatic) == NULL) {
		checks_add(checks, CHECK_OK, "plugin", NULL, "%s", load);
		return;
	}
	if (strcmp(automatic, load) == 0)
		checks_add(checks, CHECK_OK, "plugin", NULL, "%s, which EAL loads by itself", load);
	else
		checks_add(checks, CHECK_WARNING, "plugin",
			   "remove the installed copy if you want the other",
			   "EAL loads %s by itself, and a second copy such as %s would stop it",
			   automatic, load);
	load[0] = '\0';
}

static bool
check_file(struct checks *checks, const char *path, struct release *built)
{
	char writable[PATH_MAX];
	int ret = read_release(path, built);

	if (ret < 0) {
		checks_add(checks, CHECK_FAILED, "plugin", "name " PLUGIN " with --plugin",
			   "%s: %s", path,
			   ret == -ENOEXEC ? "this is not the nicdiag plugin" : strerror(-ret));
		return false;
	}
	if (find_world_writable(path, writable)) {
		checks_add(checks, CHECK_FAILED, "plugin",
			   "install it, or copy it to a directory that only you can write",
			   "EAL will refuse %s, since anyone can write %s", path, writable);
		return false;
	}
	return true;
}

void
check_plugin(struct checks *checks, const char *path, char load[PATH_MAX])
{
	struct trial trial = {0};
	struct release built = {0};

	if (path != NULL ? realpath(path, load) == NULL : !find_plugin(load)) {
		checks_add(checks, CHECK_FAILED, "plugin", "install it, or name it with --plugin",
			   "cannot find %s", path != NULL ? path : PLUGIN);
	} else if (check_file(checks, load, &built)) {
		load_in_child(load, &trial);
		if (check_release(checks, load, &built, &trial))
			check_copies(checks, load);
		return;
	}
	snprintf(load, PATH_MAX, "/path/to/" PLUGIN);
}
