/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether a program can load the plugin, or must be linked with it. The program is never run. */

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor.h"

#define SHARED_EAL "librte_eal.so."
#define EAL_OPTION "no-shconf" /* every release of EAL has this text */
#define OUR_COMMAND "/nicdiag/info"

void *
doctor_map(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	void *image = MAP_FAILED;
	struct stat status;

	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
		*size = status.st_size;
		image = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0);
	}
	close(fd);
	errno = ENOEXEC;
	return image != MAP_FAILED ? image : NULL;
}

static bool
holds(const char *bytes, size_t size, const char *text)
{
	return memmem(bytes, size, text, strlen(text)) != NULL;
}

/*
 * A static EAL has its own soname among its texts too, so only the dynamic linker's string table
 * counts. That is the only one which is loaded into memory.
 */
static bool
needs_shared_eal(const char *image, size_t size)
{
	Elf64_Ehdr header;
	Elf64_Shdr section;

	memcpy(&header, image, sizeof(header));
	if (header.e_shoff > size || header.e_shnum > (size - header.e_shoff) / sizeof(section))
		return false;
	for (size_t i = 0; i < header.e_shnum; i++) {
		memcpy(&section, image + header.e_shoff + i * sizeof(section), sizeof(section));
		if (section.sh_type == SHT_STRTAB && (section.sh_flags & SHF_ALLOC) != 0 &&
		    section.sh_offset <= size && section.sh_size <= size - section.sh_offset)
			return holds(image + section.sh_offset, section.sh_size, SHARED_EAL);
	}
	return false;
}

static bool
examine(struct checks *checks, const char *path, const char *image, size_t size)
{
	if (size < sizeof(Elf64_Ehdr) || memcmp(image, ELFMAG, SELFMAG) != 0 ||
	    image[EI_CLASS] != ELFCLASS64) {
		checks_add(checks, CHECK_FAILED, "app", "name the program itself, not a script",
			   "%s is not a 64-bit ELF file", path);
		return false;
	}
	if (needs_shared_eal(image, size)) {
		checks_add(checks, CHECK_OK, "app", NULL,
			   "%s uses DPDK's shared libraries, so it needs the shared plugin", path);
		return false;
	}
	if (!holds(image, size, EAL_OPTION)) {
		checks_add(checks, CHECK_FAILED, "app",
			   "name the library that brings DPDK in, such as VPP's dpdk_plugin.so",
			   "%s neither contains DPDK nor links to it directly", path);
		return false;
	}
	if (holds(image, size, OUR_COMMAND))
		checks_add(checks, CHECK_OK, "app", NULL,
			   "%s has DPDK and nicdiag linked statically, so it needs no -d", path);
	else
		checks_add(checks, CHECK_FAILED, "app",
			   "link it again, adding $(pkg-config --static --libs libdpdk-nicdiag)",
			   "%s has DPDK linked statically, so it needs the static library; -d "
			   "would load a second DPDK and crash it",
			   path);
	return true;
}

bool
check_application(struct checks *checks, const char *path)
{
	size_t size;
	char *image = doctor_map(path, &size);
	bool is_static;

	if (image == NULL) {
		checks_add(checks, CHECK_FAILED, "app", "give --app the path of the program",
			   "cannot read %s: %s", path, strerror(errno));
		return false;
	}
	is_static = examine(checks, path, image, size);
	munmap(image, size);
	return is_static;
}
