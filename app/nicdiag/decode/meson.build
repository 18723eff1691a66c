# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('decode.c', 'options.c', 'printer.c', 'survey.c')
tool_deps += [lib['capture']]
