tool_sources += files(
  'histogram.c',
)
