# The OpenCL C built-in functions. libocl_parts lists their bitcode files.

integer_types = ['char', 'uchar', 'short', 'ushort', 'int', 'uint', 'long', 'ulong']
float_types = ['float', 'double']
atomic_types = ['int', 'uint', 'long', 'ulong'] + float_types
all_types = integer_types + ['half'] + float_types
once = ['']

# Each source, and the types for which it is compiled.
libocl_sources = {
  'group/block.cl': ['uchar', 'ushort', 'uint'],
  'group/collective.cl': all_types,
  'group/intel.cl': all_types,
  'group/sub_group.cl': once,
  'math/basic.cl': ['half'] + float_types,
  'math/half.cl': once,
  'math/math.cl': float_types,
  'src/async_copy.cl': once,
  'src/atomic.cl': once,
  'src/atomic_c11.cl': atomic_types,
  'src/common.cl': float_types,
  'src/convert_to_float.cl': float_types,
  'src/convert_to_half.cl': once,
  'src/convert_to_integer.cl': integer_types,
  'src/dot_product.cl': once,
  'src/enqueue.cl': once,
  'src/integer.cl': integer_types,
  'src/load_store.cl': all_types,
  'src/load_store_half.cl': once,
  'src/pipe.cl': once,
  'src/relational.cl': all_types,
  'src/shuffle.cl': all_types,
  'src/work_item.cl': once,
}

libocl_extensions = [
  'cl_khr_byte_addressable_store',
  'cl_khr_extended_bit_ops',
  'cl_khr_fp16',
  'cl_khr_fp64',
  'cl_khr_global_int32_base_atomics',
  'cl_khr_global_int32_extended_atomics',
  'cl_khr_int64_base_atomics',
  'cl_khr_int64_extended_atomics',
  'cl_khr_integer_dot_product',
  'cl_khr_local_int32_base_atomics',
  'cl_khr_local_int32_extended_atomics',
  'cl_khr_subgroup_ballot',
  'cl_khr_subgroup_clustered_reduce',
  'cl_khr_subgroup_extended_types',
  'cl_khr_subgroup_non_uniform_arithmetic',
  'cl_khr_subgroup_non_uniform_vote',
  'cl_khr_subgroup_rotate',
  'cl_khr_subgroup_shuffle',
  'cl_khr_subgroup_shuffle_relative',
  'cl_khr_subgroups',
  '__opencl_c_atomic_order_acq_rel',
  '__opencl_c_atomic_order_seq_cst',
  '__opencl_c_atomic_scope_all_devices',
  '__opencl_c_atomic_scope_device',
  '__opencl_c_device_enqueue',
  '__opencl_c_fp64',
  '__opencl_c_generic_address_space',
  '__opencl_c_images',
  '__opencl_c_int64',
  '__opencl_c_integer_dot_product_input_4x8bit',
  '__opencl_c_integer_dot_product_input_4x8bit_packed',
  '__opencl_c_pipes',
  '__opencl_c_program_scope_global_variables',
  '__opencl_c_read_write_images',
  '__opencl_c_subgroups',
  '__opencl_c_work_group_collective_functions',
]

libocl_language = [
  '--target=spir64',
  # As in the front end's prelude: clang's header would take the macro to mean every extension.
  '-U__SPIR__',
  '-Xclang', '-cl-ext=-all,+' + ',+'.join(libocl_extensions),
]
# Clang defines a macro only for the names that it knows.
foreach name : libocl_extensions
  libocl_language += '-D@0@=1'.format(name)
endforeach

libocl_flags = libocl_language + [
  '-cl-std=CL3.0',
  '-cl-no-stdinc',
  # With the generic address space, clang's header would leave out the overloads for the others.
  '-D__opencl_c_named_address_space_builtins=1',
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
]

# Parsing clang's declarations would be most of the time that a part takes.
libocl_declarations = custom_target(
  input: 'include/declarations.h',
  output: 'declarations.pch',
  depfile: 'declarations.d',
  command: [
    clang, libocl_flags, '-x', 'cl', '-Xclang', '-emit-pch',
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)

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
        '-include-pch', libocl_declarations, '-emit-llvm',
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
