# SPDX-License-Identifier: BSD-3-Clause

project('nicdiag', 'c',
        version: '1.0.0',
        license: 'BSD-3-Clause',
        meson_version: '>= 0.61',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')

add_project_arguments('-D_GNU_SOURCE', '-DNICDIAG_VERSION="@0@"'.format(meson.project_version()),
        cc.get_supported_arguments('-Wformat=2', '-Wmissing-prototypes', '-Wpointer-arith',
                '-Wshadow', '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
                '-Wno-format-truncation', '-Wno-missing-field-initializers'),
        language: 'c')

subdir('lib')
subdir('drivers/net/nicdiag')
if dpdk.found()
    subdir('doc/examples')
endif
subdir('app/nicdiag')
if get_option('tests')
    subdir('test')
endif
