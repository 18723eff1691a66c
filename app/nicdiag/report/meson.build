# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('faults.c', 'html.c', 'page.c', 'plot.c', 'redact.c', 'report.c',
        'summary.c', 'verdict.c')
