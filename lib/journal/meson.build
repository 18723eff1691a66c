# SPDX-License-Identifier: BSD-3-Clause

sources = files('create.c', 'cursor.c', 'open.c', 'read.c', 'write.c')
# xxhash is inlined, so only its header is needed.
deps = [lib['record'],
        dependency('libxxhash').partial_dependency(compile_args: true, includes: true)]
