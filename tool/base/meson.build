tool_sources += files(
  'fatal.c',
  'progress.c',
  'text.c',
  'peek.c',
)
