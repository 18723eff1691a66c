# SPDX-License-Identifier: BSD-3-Clause

if not dpdk.found()
    subdir_done()
endif

programs = ['recovery_threads']
common = files('../../system/port/frames.c', '../../system/port/rig.c')
deps = [dpdk_sdk, lib['monitor'], lib['model'], declare_dependency(link_whole: driver_archive,
        include_directories: ['../../system/port', '../../../drivers/net/nicdiag'])]
