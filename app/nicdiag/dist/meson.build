# SPDX-License-Identifier: BSD-3-Clause

install_man('dpdk-nicdiag.1')
install_data('completion.bash', rename: 'dpdk-nicdiag',
        install_dir: get_option('datadir') / 'bash-completion/completions')
configure_file(input: 'nicdiag.service.in', output: 'nicdiag.service',
        configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
        install_dir: 'lib/systemd/system')
