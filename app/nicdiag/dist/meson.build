# SPDX-License-Identifier: BSD-3-Clause

install_man('dpdk-nicdiag.1')
install_data('completion.bash', rename: 'dpdk-nicdiag',
        install_dir: get_option('datadir') / 'bash-completion/completions')
