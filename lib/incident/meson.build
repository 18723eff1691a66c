# SPDX-License-Identifier: BSD-3-Clause

sources = files('directory.c', 'recorder.c', 'run.c')
deps = [lib['journal']]
