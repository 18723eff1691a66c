# SPDX-License-Identifier: BSD-3-Clause

deps = [lib['util']]
