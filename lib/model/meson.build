# SPDX-License-Identifier: BSD-3-Clause

sources = files('encoder.c')
deps = [lib['util'], lib['prm'], dependency('threads')]
