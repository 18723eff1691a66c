# SPDX-License-Identifier: BSD-3-Clause

sources += files('holdings.c', 'kernel.c', 'vfio.c')
