/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"

static int
give_up(const struct output *output)
{
	int status = cli_fail(CLI_BAD_USE, "cannot write %s: %s", output->path, strerror(errno));

	unlink(output->draft);
	return status;
}

int
output_open(struct output *output, const char *path, mode_t mode)
{
	struct stat status;
	int fd;

	*output = (struct output){.file = stdout, .path = path};
	if (path == NULL || strcmp(path, "-") == 0)
		return CLI_OK;
	/* The file is replaced by renaming, which must not happen to a link or to /dev/null. */
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return cli_fail(CLI_BAD_USE, "%s is %s", path,
				S_ISLNK(status.st_mode) ? "a symbolic link, which is not followed"
							: "not a regular file");
	snprintf(output->draft, sizeof(output->draft), "%s.XXXXXX", path);
	fd = mkstemp(output->draft);
	if (fd < 0)
		return cli_fail(CLI_BAD_USE, "cannot write %s: %s", path, strerror(errno));
	output->file = fchmod(fd, mode) == 0 ? fdopen(fd, "w") : NULL;
	if (output->file == NULL) {
		give_up(output);
		close(fd);
		return CLI_BAD_USE;
	}
	return CLI_OK;
}

int
output_finish(struct output *output)
{
	bool failed;

	if (output->file == stdout)
		return CLI_OK;
	failed = ferror(output->file);
	if (fclose(output->file) != 0 || failed || rename(output->draft, output->path) != 0)
		return give_up(output);
	return CLI_OK;
}
