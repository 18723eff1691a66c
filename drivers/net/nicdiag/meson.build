# SPDX-License-Identifier: BSD-3-Clause

dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system',
        required: get_option('plugin'))
if not dpdk.found()
    subdir_done()
endif

release = dpdk.version().split('.')
dpdk_args = ['-DALLOW_INTERNAL_API', '-DALLOW_EXPERIMENTAL_API']
advice = 'Run devtools/setup, or name the source of DPDK @0@ with -Ddpdk_sdk; see doc/install.md.'
advice = advice.format(dpdk.version())
if get_option('dpdk_sdk') != ''
    sdk = meson.project_source_root() / get_option('dpdk_sdk')
    # fs.read() refuses a file in the build directory.
    sdk_version = run_command('cat', sdk / 'VERSION', check: false).stdout()
    if not sdk_version.startswith('@0@.@1@.'.format(release[0], release[1]))
        error(sdk, 'is not the source of the installed DPDK release.', advice)
    endif
    # Searched last, so that they only fill what the installed headers lack.
    foreach folder : ['drivers/bus/vdev', 'lib/eal/include', 'lib/ethdev']
        dpdk_args += '-idirafter' + sdk / folder
    endforeach
endif
if not cc.has_header('ethdev_driver.h', args: dpdk_args, dependencies: dpdk)
    error('This DPDK was installed without its driver headers.', advice)
endif

dpdk_libdir = dpdk.get_variable(pkgconfig: 'libdir')
pmd_dir = cc.get_define('RTE_EAL_PMD_PATH', dependencies: dpdk).strip('"')
# EAL loads only NAME.so and NAME.so.ABI. DPDK 22.11 has ABI 23.0, 23.03 has 23.1, 23.07 has 23.2.
abi = '@0@.@1@'.format(release[0].to_int() + (release[1] == '11' ? 1 : 0),
        (release[1].to_int() + 1) / 4 % 3)
# For the burst functions: the mempool's copies gain from vectors, and an mbuf's fields lose.
dpdk_args += cc.get_supported_arguments('-fvect-cost-model=dynamic', '-fno-tree-slp-vectorize')
dpdk_sdk = declare_dependency(compile_args: dpdk_args,
        dependencies: [dpdk, cc.find_library('rte_bus_vdev', dirs: dpdk_libdir)])

driver_sources = files(
        'nicdiag_attach.c',
        'nicdiag_bond.c',
        'nicdiag_device.c',
        'nicdiag_init.c',
        'nicdiag_log.c',
        'nicdiag_own_port.c',
        'nicdiag_ports.c',
        'nicdiag_service.c',
        'nicdiag_stats.c',
        'nicdiag_telemetry.c',
        'nicdiag_thread.c',
        'nicdiag_trace.c',
        'nicdiag_trace_save.c',
        'nicdiag_vdev.c',
        'nicdiag_xstats.c',
        'rte_pmd_nicdiag.c',
)
subdir('port')

plugin = shared_library('rte_net_nicdiag', driver_sources,
        dependencies: [dpdk_sdk, lib['monitor']],
        soversion: abi,
        # Telemetry commands and tracepoints cannot be unregistered, so the code must stay mapped.
        link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'version.map',
                '-Wl,-z,nodelete'],
        link_depends: 'version.map',
        build_rpath: meson.project_build_root() / 'lib/model',
        install: true, install_dir: pmd_dir)

# As for DPDK's own drivers: EAL and the linker find one file, so it is loaded once.
foreach name : ['librte_net_nicdiag.so', 'librte_net_nicdiag.so.' + abi]
    install_symlink(name, install_dir: dpdk_libdir,
            pointing_to: pmd_dir.replace(dpdk_libdir + '/', '') / name)
endforeach
install_headers('rte_pmd_nicdiag.h')

# For a static application, all the code becomes one object, in which only the API is global.
driver_archive = static_library('nicdiag_driver',
        objects: plugin.extract_all_objects(recursive: false))
merged = custom_target('merged', input: [driver_archive, lib_archives], output: 'merged.o',
        command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@',
                '-Wl,--whole-archive', '@INPUT0@',
                '-Wl,--no-whole-archive,--start-group', '@INPUT@', '-Wl,--end-group'])
localized = custom_target('localized', input: merged, output: 'rte_net_nicdiag.o',
        command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=rte_pmd_nicdiag_*',
                '@INPUT@', '@OUTPUT@'])
static_plugin = static_library('rte_net_nicdiag', localized, link_language: 'c',
        install: true, install_dir: dpdk_libdir)

# Beside DPDK's, since pkg-config may not search the prefix's own directory. As with DPDK's, there
# are two files, so that with --static the archive comes first and the shared library is not needed.
pkgconfig = import('pkgconfig')
pkgconfig.generate(name: 'libdpdk-nicdiag-libs', install_dir: dpdk_libdir / 'pkgconfig',
        description: 'Internal to libdpdk-nicdiag',
        libraries: ['-Wl,--as-needed', '-lrte_net_nicdiag'])
pkgconfig.generate(name: 'libdpdk-nicdiag', install_dir: dpdk_libdir / 'pkgconfig',
        description: 'Firmware traces, queue errors and counters of RDMA NICs, for DPDK',
        requires: ['libdpdk', 'libibverbs', 'libdpdk-nicdiag-libs'],
        libraries_private: ['-Wl,--whole-archive,-l:librte_net_nicdiag.a,--no-whole-archive',
                '-lmlx5', '-libverbs', '-lmnl', '-ltracefs', '-ltraceevent', '-lxxhash'])

plugin_dep = declare_dependency(link_with: plugin, include_directories: include_directories('.'),
        compile_args: '-DALLOW_EXPERIMENTAL_API', dependencies: dpdk)
