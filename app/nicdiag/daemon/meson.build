# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('daemon.c', 'journals.c', 'kernel_log.c', 'ports.c')
tool_deps += [lib['monitor'], dependency('libsystemd')]
