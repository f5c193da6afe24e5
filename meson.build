project(
  'cruller',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['buildtype=release', 'c_std=c11', 'warning_level=3'],
)

fs = import('fs')

llvm_config = find_program('llvm-config-22')
llvm_bindir = run_command(llvm_config, '--bindir', check: true).stdout().strip()
clang = find_program(llvm_bindir / 'clang')
llvm_link = find_program(llvm_bindir / 'llvm-link')
python = find_program('python3')
cargo = find_program('cargo')
opencl_dep = dependency('OpenCL')

# The driver's files find one another by lying side by side, here and in the build directory.
private_dir = get_option('prefix') / get_option('libdir') / 'cruller'

if fs.exists('libocl/meson.build')
  subdir('libocl')
  libocl = custom_target(
    'libocl.bc',
    input: libocl_parts,
    output: 'libocl.bc',
    command: [llvm_link, '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
    install: true,
    install_dir: private_dir,
  )
endif
