# SPDX-License-Identifier: BSD-3-Clause

sources = files('catalog.c', 'decoder.c', 'format.c', 'render.c', 'ring.c')
deps = [lib['util']]
