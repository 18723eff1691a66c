# SPDX-License-Identifier: BSD-3-Clause

sources = files('reader.c', 'writer.c')
deps = [lib['fwtrace']]
