# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('application.c', 'client.c', 'entry.c', 'evidence.c', 'filter.c', 'output.c')
tool_deps += [lib['journal']]
