# Each source becomes one bitcode file, and libocl_parts lists them for linking.

libocl_sources = [
  'math/basic.cl',
  'math/math.cl',
  'src/async_copy.cl',
  'src/atomic.cl',
  'src/common.cl',
  'src/convert_to_float.cl',
  'src/convert_to_integer.cl',
  'src/integer.cl',
  'src/load_store.cl',
  'src/load_store_half.cl',
  'src/relational.cl',
  'src/shuffle.cl',
  'src/work_item.cl',
]

libocl_extensions = [
  'cl_khr_fp64',
  '__opencl_c_fp64',
  '__opencl_c_int64',
  '__opencl_c_images',
  'cl_khr_byte_addressable_store',
  'cl_khr_global_int32_base_atomics',
  'cl_khr_global_int32_extended_atomics',
  'cl_khr_local_int32_base_atomics',
  'cl_khr_local_int32_extended_atomics',
]

libocl_language = [
  '--target=spir64',
  '-Xclang', '-cl-ext=-all,+' + ',+'.join(libocl_extensions),
]

libocl_flags = libocl_language + [
  '-cl-std=CL3.0',
  '-cl-no-stdinc',
  '-include', 'opencl-c.h',
  '-I', meson.current_source_dir() / 'include',
  '-I', meson.current_source_dir() / 'src',
  '-I', meson.current_source_dir() / 'math',
  '-Wall',
  '-Wno-bitwise-conditional-parentheses',
  '-Wno-unused-function',
  # The maths depends on each rounding. Only mad() may contract.
  '-ffp-contract=off',
  '-fno-strict-aliasing',
  '-O1',
  # Calls stay calls, so that a vector overload does not hold copies of the scalar function.
  '-mllvm', '-inline-threshold=-100000',
  '-emit-llvm',
]

libocl_parts = []
foreach source : libocl_sources
  libocl_parts += custom_target(
    input: source,
    output: '@BASENAME@.bc',
    depfile: '@BASENAME@.d',
    command: [clang, libocl_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

test(
  'libocl declarations',
  find_program('python3'),
  args: [
    files('check_declarations.py'),
    ['--nm', llvm_bindir / 'llvm-nm'],
    ['--bitcode', libocl_parts],
    ['--clang', clang.full_path(), libocl_language],
  ],
  timeout: 120,
)
