# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('incidents.c')
tool_deps += [lib['incident']]
