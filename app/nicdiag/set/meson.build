# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('set.c')
