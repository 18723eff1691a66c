# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files('collect.c', 'listing.c', 'sample.c', 'screen.c', 'status.c')
