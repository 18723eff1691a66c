# SPDX-License-Identifier: BSD-3-Clause

sources = files('descriptors.c', 'fifo.c', 'file.c', 'text.c')
deps = [dependency('threads')]
