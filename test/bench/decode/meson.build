# SPDX-License-Identifier: BSD-3-Clause

executable('decode_generate', 'generate.c', dependencies: lib['model'])
executable('decode_plain', 'plain.c')
executable('decode_ring', 'ring.c', dependencies: lib['fwtrace'])
