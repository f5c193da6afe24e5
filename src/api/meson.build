configure_file(
  input: 'cruller.icd.in',
  output: 'cruller.icd',
  configuration: {'DIR': private_dir},
  install_dir: get_option('icd_dir'),
)
