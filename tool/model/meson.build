tool_sources += files(
  'histogram.c',
  'locks.c',
  'table.c',
)
