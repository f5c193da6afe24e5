# The OpenCL C built-in functions. libocl_parts lists their bitcode files.

integer_types = ['char', 'uchar', 'short', 'ushort', 'int', 'uint', 'long', 'ulong']
float_types = ['float', 'double']
once = ['']

# Each source, and the types for which it is compiled.
libocl_sources = {
  'math/basic.cl': once,
  'math/math.cl': float_types,
  'src/async_copy.cl': once,
  'src/atomic.cl': once,
  'src/common.cl': float_types,
  'src/convert_to_float.cl': float_types,
  'src/convert_to_integer.cl': integer_types,
  'src/integer.cl': integer_types,
  'src/load_store.cl': once,
  'src/load_store_half.cl': once,
  'src/relational.cl': once,
  'src/shuffle.cl': once,
  'src/work_item.cl': once,
}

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
  # As in the front end's prelude: clang's header would take the macro to mean every extension.
  '-U__SPIR__',
  '-Xclang', '-cl-ext=-all,+' + ',+'.join(libocl_extensions),
]

libocl_flags = libocl_language + [
  '-cl-std=CL3.0',
  '-cl-no-stdinc',
  '-include', 'opencl-c.h',
  '-I', meson.current_source_dir() / 'include',
  '-Wall',
  # Clang 19 thinks that no atomic operation of SPIR is free of locks.
  '-Wno-atomic-alignment',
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
foreach source, types : libocl_sources
  foreach type : types
    part = fs.stem(source) + (type == '' ? '' : '-' + type)
    libocl_parts += custom_target(
      input: source,
      output: part + '.bc',
      depfile: part + '.d',
      command: [
        clang, libocl_flags, type == '' ? [] : '-DT=' + type,
        '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
      ],
    )
  endforeach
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
