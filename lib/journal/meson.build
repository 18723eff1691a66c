# SPDX-License-Identifier: BSD-3-Clause

sources = files('create.c', 'cursor.c', 'excerpt.c', 'file.c', 'guard.c', 'header.c', 'layout.c',
        'open.c', 'read.c', 'reports.c', 'thinning.c', 'version1.c', 'write.c')
# xxhash is inlined, so only its header is needed.
deps = [lib['record'], dependency('threads'),
        dependency('libxxhash').partial_dependency(compile_args: true, includes: true)]
