tool_sources += files(
  'analysis.c',
)
