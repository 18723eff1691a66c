# SPDX-License-Identifier: BSD-3-Clause

sources = files('symptoms.c')
deps = [lib['fault']]
