# SPDX-License-Identifier: BSD-3-Clause

tool_sources += files(
        'advice.c',
        'check_application.c',
        'check_device.c',
        'check_host.c',
        'check_plugin.c',
        'check_settings.c',
        'checks.c',
        'doctor.c',
        'selftest.c',
        'selftest_read.c',
        'selftest_table.c',
        'selftest_write.c',
)
tool_deps += [lib['devx'], lib['fwtrace'], lib['host'], dependency('threads')]
tool_deps += declare_dependency(dependencies: cc.find_library('dl'),
        compile_args: '-DNICDIAG_PMD_DIR="@0@"'.format(get_variable('pmd_dir', '')))
