tool_sources += files(
  'histogram.c',
  'json.c',
  'out.c',
  'table.c',
)
