# SPDX-License-Identifier: BSD-3-Clause

executable('rdma_errors', 'rdma_errors.c', dependencies: [plugin_dep, dependency('libibverbs')])
install_data('rdma_errors.c', install_dir: get_option('datadir') / 'doc/nicdiag/examples')
