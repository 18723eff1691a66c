# SPDX-License-Identifier: BSD-3-Clause

executable('plugin_bench', 'main.c', 'packets.c', 'service.c',
        objects: plugin.extract_all_objects(recursive: false),
        include_directories: '../../../drivers/net/nicdiag',
        dependencies: [dpdk_sdk, lib['monitor'], lib['model']])
