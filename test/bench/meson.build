# SPDX-License-Identifier: BSD-3-Clause

subdir('decode')
if dpdk.found()
    subdir('plugin')
endif
