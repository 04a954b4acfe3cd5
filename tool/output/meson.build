tool_sources += files(
  'histogram.c',
  'json.c',
  'out.c',
  'table.c',
  'summary.c',
  'folded.c',
  'pprof.c',
  'trace_event.c',
  'formats.c',
  'tree.c',
  'report.c',
  'comparison.c',
)
subdir('web')
subdir('terminal')
