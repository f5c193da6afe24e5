project('cruller', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=1.0')
