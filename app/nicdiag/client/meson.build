# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('entry.c', 'evidence.c', 'filter.c', 'gather.c', 'output.c', 'process.c',
        'readings.c', 'replay.c', 'survey.c')
tool_deps += [lib['incident'], lib['query'], lib['monitor'], lib['host']]
