lib_sources += files(
  'error.c',
  'io.c',
  'options.c',
  'version.c',
)
