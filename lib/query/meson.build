# SPDX-License-Identifier: BSD-3-Clause

sources = files('client.c', 'server.c')
deps = [lib['util']]
