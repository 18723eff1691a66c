# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('faults.c', 'html.c', 'page.c', 'plot.c', 'redact.c', 'report.c', 'style.c',
        'summary.c', 'thin.c', 'verdict.c')
tool_deps += meson.get_compiler('c').find_library('m')
