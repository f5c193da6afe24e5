build_dir = meson.project_build_root()
icd = build_dir / 'cruller.icd'
test_env = cargo_env + {
  'CRULLER_BUILD_DIR': build_dir,
  'OCL_ICD_VENDORS': icd,
  'XDG_CACHE_HOME': build_dir / 'test-cache',
}
test_defaults = {'depends': [driver, libocl, cpu_switch, manual, precompiled], 'timeout': 1200}

# One GPU of each kind runs by default. `--setup all` adds the others, and `--suite NAME` picks one.
add_test_setup('usual', exclude_suites: ['byt', 'chv', 'kbl', 'glk', 'cfl'], is_default: true)
add_test_setup('all')

cargo_test = ['test', cargo_args, '--no-fail-fast']
utests = cargo_test + ['-p', 'cruller-utests']

# Cargo itself stays outside the simulator, and starts each test program inside it.
devices = {'cpu': {'prefix': [], 'utests': utests, 'only': 'compiler'}}
foreach gpu : gpus
  prefix = [cruller, 'sim', '--gpu', gpu, '--']
  runner = 'target."cfg(unix)".runner=[\'@0@\']'.format('\', \''.join(prefix))
  devices += {gpu: {'prefix': prefix, 'utests': utests + ['--config', runner], 'only': 'winsys'}}
endforeach

test(
  'crates',
  cargo,
  args: cargo_test + ['--workspace', '--exclude', 'cruller-utests'],
  env: test_env,
  is_parallel: false,
  kwargs: test_defaults,
)

# One program for each header, linked with the library that implements it and with no ICD loader.
c_tests = {}
foreach header, library : {
  'cl_ext': 'libcl.so',
  'core': 'libcl.so',
  'winsys': 'libcl.so',
  'compiler': 'libcruller-compiler.so.0',
}
  c_tests += {
    header: executable(
      'c-' + header,
      'c' / header + '.c',
      include_directories: public_headers,
      dependencies: opencl_dep.partial_dependency(compile_args: true),
      link_args: build_dir / library,
      link_depends: driver.to_list(),
      build_rpath: build_dir,
    ),
  }
endforeach

benchmark = [files('../benchmarks/run'), '--size', 'small', '--check-only']

foreach suite, device : devices
  env = test_env + {'CRULLER_DEVICES': suite == 'cpu' ? 'cpu' : 'gpu'}
  test(
    'utests',
    cargo,
    args: device['utests'],
    env: env,
    suite: suite,
    is_parallel: false,
    kwargs: test_defaults,
  )

  commands = {
    'benchmark': benchmark + icd,
    'pyopencl': files('../examples/arrays.py'),
    'resize-sharpen': files('../examples/test_resize_sharpen.py'),
  }
  foreach header : ['cl_ext', 'core', device['only']]
    commands += {'c-' + header: c_tests[header]}
  endforeach
  foreach name, command : commands
    test(name, run, args: [device['prefix'], command], env: env, suite: suite, kwargs: test_defaults)
  endforeach
endforeach

test(
  'benchmark-harness',
  run,
  args: files('../benchmarks/test_harness.py'),
  env: test_env,
  suite: 'cpu',
  kwargs: test_defaults,
)

test('device', run, args: files('test_cpu_device.py'), env: test_env, suite: 'cpu', kwargs: test_defaults)

test(
  'conformance-runner',
  run,
  args: files('../scripts/test_conformance.py'),
  env: test_env,
  suite: 'cpu',
  kwargs: test_defaults,
)

foreach program : ['fuzz', 'survival']
  test(
    program,
    cargo,
    args: utests + ['--test', program],
    env: test_env + {'CRULLER_DEVICES': 'cpu'},
    suite: 'cpu',
    is_parallel: false,
    kwargs: test_defaults,
  )
endforeach
test(
  'survival',
  cargo,
  args: devices['skl']['utests'] + ['--test', 'survival', '--', 'entry_points::'],
  env: test_env + {'CRULLER_DEVICES': 'gpu'},
  suite: 'skl',
  is_parallel: false,
  kwargs: test_defaults,
)

foreach gpu : gpus
  test(
    'sharing',
    cargo,
    args: devices[gpu]['utests'] + ['--test', 'sharing'],
    env: test_env + {'CRULLER_DEVICES': 'gpu'},
    suite: gpu,
    is_parallel: false,
    kwargs: test_defaults,
  )
endforeach

# Little in it depends on the device.
foreach name : ['cpu', 'ivb']
  test(
    'intermediate',
    cargo,
    args: devices[name]['utests'] + ['--test', 'intermediate'],
    env: test_env + {'CRULLER_DEVICES': name == 'cpu' ? 'cpu' : 'gpu'},
    suite: name,
    is_parallel: false,
    kwargs: test_defaults,
  )
endforeach

# The same kernels from SPIR-V and from bitcode, as clang 15 makes them.
test(
  'benchmark-spirv',
  run,
  args: files('../benchmarks/test_spirv.py'),
  env: test_env + {'CRULLER_DEVICES': 'cpu'},
  suite: 'cpu-forms',
  kwargs: test_defaults,
)
foreach form, programs : {
  # The Khronos translator needs an extension for the atomic minimum of floats.
  'spirv': ['--test', 'language', '--test', 'builtins', '--', '--skip', 'atomic::c11'],
  'spir': ['--test', 'language'],
}
  test(
    'utests-' + form,
    cargo,
    args: utests + programs,
    env: test_env + {'CRULLER_DEVICES': 'cpu', 'CRULLER_TEST_FORM': form},
    suite: 'cpu-forms',
    is_parallel: false,
    kwargs: test_defaults,
  )
endforeach

# The CPU's other kinds of code. Small launches would otherwise run only the general kind.
foreach name, variant : {
  'general': {'CRULLER_CPU_SPECIALISE': 'never'},
  'specialised': {},
  'packs': {'CRULLER_DEBUG': 'cpu-packs,verify'},
  'avx2': {'CRULLER_CPU_LEVEL': 'avx2'},
  'sse2': {'CRULLER_CPU_LEVEL': 'sse2'},
  'wide': {'CRULLER_CPU_LEVEL': 'avx2', 'CRULLER_DEBUG': 'cpu-wide,verify'},
}
  env = test_env + {'CRULLER_DEVICES': 'cpu', 'CRULLER_CPU_SPECIALISE': 'always'} + variant
  programs = ['--test', 'cpu', '--test', 'division']
  programs += name == 'general' ? [] : ['--test', 'groups']
  programs += name == 'specialised' ? ['--test', 'language'] : []
  programs += name == 'packs' ? ['--test', 'differential'] : []
  options = {'env': env, 'suite': 'cpu-variants'} + test_defaults
  test(
    'utests-' + name,
    cargo,
    args: utests + programs,
    is_parallel: false,
    kwargs: options,
  )
  test('benchmark-' + name, run, args: [benchmark, icd], kwargs: options)
endforeach

test(
  'utests-long',
  cargo,
  args: utests + ['--test', 'cpu', '--test', 'differential'],
  env: test_env + {'CRULLER_DEVICES': 'cpu', 'CRULLER_DEBUG': 'cpu-long,verify'},
  suite: 'cpu-variants',
  is_parallel: false,
  kwargs: test_defaults,
)

# The Gen back end's rarer paths, which few kernels would take unasked.
foreach name, words : {
  'widest': 'simd32,paired-longs,verify',
  'simd8': 'simd8,whole-longs,verify',
  'spill': 'spill,no-opt_offsets,verify',
}
  foreach gpu : ['ivb', 'skl']
    test(
      'utests-@0@-@1@'.format(name, gpu),
      cargo,
      args: devices[gpu]['utests'] + ['--test', 'differential'],
      env: test_env + {'CRULLER_DEVICES': 'gpu', 'CRULLER_DEBUG': words},
      suite: 'gpu-variants',
      is_parallel: false,
      kwargs: test_defaults,
    )
  endforeach
endforeach

# Gen7's branches in a kernel that is too long for them.
test(
  'utests-short-jumps-ivb',
  cargo,
  args: devices['ivb']['utests'] + ['--test', 'differential'],
  env: test_env + {'CRULLER_DEVICES': 'gpu', 'CRULLER_DEBUG': 'short-jumps'},
  suite: 'gpu-variants',
  is_parallel: false,
  kwargs: test_defaults,
)

# No operation on floats or integers needs the doubles of Gen7, which the self-test may withdraw.
test(
  'utests-no-doubles',
  cargo,
  args: devices['ivb']['utests'] + [
    ['--test', 'builtins', '--', 'math::float', 'math::half', 'math::native', 'integer::'],
  ],
  env: test_env + {'CRULLER_DEVICES': 'gpu', 'CRULLER_DEBUG': 'no-doubles'},
  suite: 'gpu-variants',
  is_parallel: false,
  kwargs: test_defaults,
)

# These start simulators of their own, for every part that they concern.
foreach program : ['faults', 'gpu', 'workarounds']
  test(
    program,
    cargo,
    args: utests + ['--test', program],
    env: test_env + {'CRULLER_DEVICES': 'cpu'},
    suite: 'machines',
    is_parallel: false,
    kwargs: test_defaults,
  )
endforeach
test('code-stats', run, args: files('test_code_stats.py'), env: test_env, suite: 'machines', kwargs: test_defaults)
test('sim-command', files('sim.sh'), env: test_env, suite: 'machines', kwargs: test_defaults)
test(
  'doctor',
  run,
  args: files('test_doctor.py'),
  env: test_env + {'CRULLER_TEST_GPUS': ' '.join(gpus)},
  suite: 'machines',
  kwargs: test_defaults,
)

test(
  'benchmark',
  run,
  args: [devices['skl']['prefix'], benchmark, '/etc/OpenCL/vendors/intel.icd'],
  env: test_env,
  suite: 'neo',
  kwargs: test_defaults,
)

test(
  'batches',
  run,
  args: [files('../scripts/batches'), '--build', build_dir, '--gpu', 'bdw', 'skl', 'bxt'],
  env: test_env,
  suite: 'neo',
  kwargs: test_defaults,
)
test('proof', run, args: files('../scripts/test_proof.py'), env: test_env, suite: 'neo', kwargs: test_defaults)
test(
  'neighbours',
  files('neighbours.sh'),
  args: [build_dir, '/etc/OpenCL/vendors/intel.icd', 'gl'],
  suite: 'neo',
  kwargs: test_defaults,
)
test('install', files('install.sh'), args: meson.project_source_root(), env: test_env, kwargs: test_defaults)
