tool_sources += files(
  'folded.c',
  'pprof.c',
  'trace_event.c',
)
