public_headers = include_directories('.')

install_subdir('cruller', install_dir: get_option('includedir'))

# The libraries lie outside the linker's path, so a program that links one has to name the place.
foreach name, package : {
  'cruller': ['libcl.so', 'The Cruller OpenCL driver, linked directly'],
  'cruller-compiler': ['libcruller-compiler.so.0', 'The kernel compiler of Cruller'],
}
  pkgconfig.generate(
    name: name,
    description: package[1],
    variables: {'driverdir': '${prefix}' / private_subdir},
    libraries: ['-L${driverdir}', '-Wl,-rpath,${driverdir}', '-l:' + package[0]],
  )
endforeach
