# SPDX-License-Identifier: BSD-3-Clause

if dpdk.found()
    programs = ['attach_threads']
    common = files('mock_mlx5.c')
    deps = [dpdk_sdk, lib['monitor'], lib['model'], declare_dependency(link_whole: driver_archive,
            include_directories: '../../../drivers/net/nicdiag')]
endif
