# SPDX-License-Identifier: BSD-3-Clause

sources += files('card.c', 'link.c', 'optics.c', 'traffic.c')
