lib_sources += files(
  'arch.c',
  'arm64.c',
  'cfi.c',
  'expression.c',
  'unwind.c',
  'x86.c',
  'row.c',
  'table.c',
)
