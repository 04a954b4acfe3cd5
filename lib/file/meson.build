lib_sources += files(
  'extension.c',
)
