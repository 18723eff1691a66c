# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('ctf.c')
# Debian's pkg-config file for it needs packages that its own does not depend on.
tool_deps += [lib['journal'],
        cc.find_library('babeltrace-ctf', has_headers: 'babeltrace/ctf-writer/writer.h')]
