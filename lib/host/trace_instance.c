/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The kernel refuses to remove an instance while one of its files is open. So each run holds one
 * open, and tries to remove every instance with our prefix: only those of dead runs go, whatever
 * their PIDs or namespaces.
 *
 * The rings keep the kernel's default size. To resize them, the kernel runs a task on every CPU,
 * isolated ones too, and waits for it. That would interrupt forwarding cores, and never end beside
 * one that polls with real-time priority. Closing free_buffer resizes them too.
 */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host_instance.h"
#include "host_sysfs.h"

#define TRACING "kernel/tracing"
#define EVENT_DIRECTORY "events/" TRACE_SYSTEM "/" TRACE_EVENT
#define NAME_PATTERN "^nicdiag-[0-9][0-9]*-[0-9a-f][0-9a-f]*$" /* a basic expression */
#define CREATE_ATTEMPTS 8

int
host_trace_check(struct util_error *error)
{
	char root[PATH_MAX], path[PATH_MAX];
	struct statfs filesystem;

	/* libtracefs would mount it. */
	sysfs_path(root, TRACING);
	if (statfs(root, &filesystem) != 0 || filesystem.f_type != TRACEFS_MAGIC)
		return util_fail(error, ENOENT, "tracefs is not mounted on %s", root);
	sysfs_path(path, TRACING "/instances");
	if (eaccess(path, R_OK | W_OK | X_OK) != 0)
		return util_fail(error, errno == EROFS ? EROFS : EACCES,
				 "cannot make a tracing instance in %s: %s", path, strerror(errno));
	sysfs_path(path, TRACING "/" EVENT_DIRECTORY);
	if (eaccess(path, F_OK) != 0)
		return util_fail(error, EOPNOTSUPP,
				 "the kernel has no " TRACE_SYSTEM ":" TRACE_EVENT
				 " tracepoint; it comes with mlx5_core");
	return 0;
}

static void
remove_stale(void)
{
	char **names = tracefs_instances(NAME_PATTERN);

	for (char **name = names; name != NULL && *name != NULL; name++) {
		struct tracefs_instance *stale = tracefs_instance_alloc(NULL, *name);

		if (stale == NULL)
			continue;
		tracefs_instance_destroy(stale);
		tracefs_instance_free(stale);
	}
	tracefs_list_free(names);
}

void
instance_remove(struct instance *instance)
{
	if (instance->tracefs == NULL)
		return;
	if (instance->hold >= 0) {
		/* Another program may keep the instance alive; it should record nothing more. */
		tracefs_instance_file_write(instance->tracefs, EVENT_DIRECTORY "/enable", "0");
		util_fd_close(instance->hold);
	}
	tracefs_instance_destroy(instance->tracefs);
	tracefs_instance_free(instance->tracefs);
	instance->tracefs = NULL;
}

static int
create_and_hold(struct instance *instance)
{
	char name[HOST_NAME_SIZE];
	int ret;

	snprintf(name, sizeof(name), "nicdiag-%d-%" PRIx64, getpid(),
		 util_clock_ns(CLOCK_REALTIME));
	instance->tracefs = tracefs_instance_create(name);
	if (instance->tracefs == NULL)
		return errno != 0 ? -errno : -EIO;
	instance->hold = util_fd_own(
		tracefs_instance_file_open(instance->tracefs, "tracing_on", O_RDONLY | O_CLOEXEC));
	if (instance->hold >= 0)
		return 0;
	ret = -errno;
	instance_remove(instance);
	return ret;
}

static int
set(struct instance *instance, const char *file, const char *value, struct util_error *error)
{
	if (tracefs_instance_file_write(instance->tracefs, file, value) >= 0)
		return 0;
	return util_fail(error, errno, "cannot set %s of our tracing instance: %s", file,
			 strerror(errno));
}

int
instance_follow(struct instance *instance, const char *filter, struct util_error *error)
{
	int ret = set(instance, EVENT_DIRECTORY "/filter", filter, error);

	return ret < 0 ? ret : set(instance, EVENT_DIRECTORY "/enable", "1", error);
}

int
instance_create(struct instance *instance, struct util_error *error)
{
	static const char *const settings[][2] = {
		{"trace_clock", "mono"},
		{"buffer_percent", "0"}, /* readable from the first event on */
		{"options/overwrite", "1"}, /* only then are readers told of a loss */
		{"tracing_on", "1"},
	};
	int ret = host_trace_check(error);

	instance->tracefs = NULL;
	if (ret < 0)
		return ret;
	tracefs_set_loglevel(TEP_LOG_NONE);
	remove_stale();
	/* Another run that is starting may remove ours before we hold it. */
	for (unsigned int i = 0; i < CREATE_ATTEMPTS; i++) {
		ret = create_and_hold(instance);
		if (ret != -ENOENT && ret != -ENODEV)
			break;
	}
	if (ret < 0)
		return util_fail(error, -ret, "cannot make a tracing instance: %s", strerror(-ret));
	for (size_t i = 0; i < UTIL_DIM(settings) && ret == 0; i++)
		ret = set(instance, settings[i][0], settings[i][1], error);
	if (ret < 0)
		instance_remove(instance);
	return ret;
}
