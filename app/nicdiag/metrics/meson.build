# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('exposition.c', 'metrics.c', 'serve.c', 'text.c')
tool_deps += dependency('libmicrohttpd')

install_data(meson.project_source_root() / 'fleet/nicdiag-alerts.yml',
        meson.project_source_root() / 'fleet/nicdiag-dashboard.json',
        install_dir: get_option('datadir') / 'nicdiag')
install_data('nicdiag.py', install_dir: get_option('datadir') / 'nicdiag/telemetry-endpoints')
