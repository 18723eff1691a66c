/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds and loads the model's module. doc/model.md says where it looks. */

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "devx_private.h"
#include "module.h"
#include "module_dir.h"

#define FILE_NAME "nicdiag-model.so"
#define INSTALLED_PATH NICDIAG_MODULE_DIR "/" FILE_NAME
/* How the directory ends that the run path of a build's plugin and tool names. */
#define BUILD_DIR "/lib/model"

/* Only a program that is linked with the model has this, as tests are. */
extern __attribute__((weak, visibility("hidden"))) const struct devx_module_ops nicdiag_module;

/* The loader's handle of the library or program that this code is in, or NULL. */
static void *
own_object(void)
{
	void *object = NULL;
	Dl_info ignored;

	dladdr1(own_object, &ignored, &object, RTLD_DL_LINKMAP);
	return object;
}

/* A plain dlopen() would search more places, and under a sanitizer would ignore our run path. */
static bool
find_in_build(char path[PATH_MAX])
{
	void *self = own_object();
	Dl_serinfo size, *search;
	bool found = false;

	if (self == NULL || dlinfo(self, RTLD_DI_SERINFOSIZE, &size) != 0 ||
	    (search = malloc(size.dls_size)) == NULL)
		return false;
	*search = size;
	dlinfo(self, RTLD_DI_SERINFO, search);
	for (unsigned int i = 0; i < search->dls_cnt && !found; i++) {
		const char *directory = search->dls_serpath[i].dls_name;
		size_t length = strlen(directory);

		snprintf(path, PATH_MAX, "%s/" FILE_NAME, directory);
		found = directory[0] == '/' && length >= strlen(BUILD_DIR) &&
			strcmp(directory + length - strlen(BUILD_DIR), BUILD_DIR) == 0 &&
			access(path, F_OK) == 0;
	}
	free(search);
	return found;
}

static void
own_directory(char directory[PATH_MAX])
{
	void *self = own_object();
	char origin[PATH_MAX] = "/";

	/* The loader may not know the origin of the main program. */
	if (self != NULL && self != dlopen(NULL, RTLD_LAZY))
		dlinfo(self, RTLD_DI_ORIGIN, origin);
	else if (realpath("/proc/self/exe", directory) != NULL)
		snprintf(origin, sizeof(origin), "%s", dirname(directory));
	if (realpath(origin, directory) == NULL)
		snprintf(directory, PATH_MAX, "/");
}

/* Refuses a @path that anyone but root, the user and @trusted could have replaced. */
static int
check_owners(const char *path, uid_t trusted, struct util_error *error)
{
	char copy[PATH_MAX];
	struct stat status;

	snprintf(copy, sizeof(copy), "%s", path);
	for (char *part = copy;; part = dirname(part)) {
		bool shared;

		if (lstat(part, &status) != 0)
			return util_fail(error, errno, "%s: %s", part, strerror(errno));
		shared = (status.st_mode & S_IWOTH) &&
			 !(S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX));
		if (shared ||
		    (status.st_uid != 0 && status.st_uid != geteuid() && status.st_uid != trusted))
			return util_fail(
				error, EPERM,
				"the model is not loaded from %s: another user can write %s", path,
				part);
		if (strcmp(part, "/") == 0)
			return 0;
	}
}

/* Any directory above ours may be the root of a --destdir tree. The last one tried is "/". */
static int
find_installed(char path[PATH_MAX], struct util_error *error)
{
	char directory[PATH_MAX], candidate[PATH_MAX + sizeof(INSTALLED_PATH)];
	struct stat own = {0};

	own_directory(directory);
	stat(directory, &own);
	for (char *root = directory;; root = dirname(root)) {
		snprintf(candidate, sizeof(candidate), "%s%s", root, INSTALLED_PATH);
		if (realpath(candidate, path) != NULL)
			return check_owners(path, own.st_uid, error);
		if (strcmp(root, "/") == 0)
			return util_fail(
				error, ENOENT,
				"the model is not installed: dev=model needs " INSTALLED_PATH);
	}
}

/* The module is never unloaded, so loading it again only finds it. */
static int
load(const struct devx_module_ops **ops, struct util_error *error)
{
	char path[PATH_MAX];
	int ret = find_in_build(path) ? 0 : find_installed(path, error);
	void *library;

	if (ret < 0)
		return ret;
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	*ops = library != NULL ? dlsym(library, "nicdiag_module") : NULL;
	if (*ops == NULL)
		return util_fail(error, ENOEXEC, "cannot load the model: %s", dlerror());
	if (strcmp((*ops)->version, NICDIAG_VERSION) != 0 ||
	    (*ops)->devx_size != sizeof(struct devx))
		return util_fail(error, ENOEXEC, "%s is from another build of nicdiag (%s)", path,
				 (*ops)->version);
	return 0;
}

int
devx_module_create(const char *scenario, devx_module_log *log, void *log_context,
		   struct devx_module **module, struct util_error *error)
{
	const struct devx_module_ops *ops = &nicdiag_module;
	int ret = ops != NULL ? 0 : load(&ops, error);

	return ret < 0 ? ret : ops->create(scenario, log, log_context, module, error);
}

int
devx_module_open(struct devx_module *module, struct devx **devx, struct util_error *error)
{
	struct devx *opened;
	int ret = module->ops->open(module, &opened, error);

	return ret < 0 ? ret : devx_start(opened, devx, error);
}

void
devx_module_destroy(struct devx_module *module)
{
	if (module != NULL)
		module->ops->destroy(module);
}
