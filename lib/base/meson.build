lib_sources += files(
  'error.c',
  'io.c',
  'options.c',
  'proc.c',
  'version.c',
)
