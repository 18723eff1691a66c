# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files(
        'application.c',
        'client.c',
        'entry.c',
        'evidence.c',
        'filter.c',
        'html.c',
        'metrics.c',
        'metrics_serve.c',
        'metrics_text.c',
        'output.c',
        'report.c',
        'report_faults.c',
        'report_page.c',
        'report_plot.c',
        'report_summary.c',
        'report_verdict.c',
        'show.c',
        'watch.c',
)
tool_deps += [lib['journal'], dependency('libmicrohttpd')]

install_data('nicdiag-alerts.yml', install_dir: get_option('datadir') / 'nicdiag')
install_data('nicdiag.py', install_dir: get_option('datadir') / 'nicdiag/telemetry-endpoints')
