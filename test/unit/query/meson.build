# SPDX-License-Identifier: BSD-3-Clause

programs = ['socket_threads']
deps = [lib['query']]
