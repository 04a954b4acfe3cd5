tool_sources += files(
  'histogram.c',
  'locks.c',
)
