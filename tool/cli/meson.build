tool_sources += files(
  'help.c',
  'input.c',
  'output.c',
  'parse.c',
  'run.c',
  'value.c',
  'subject.c',
  'sampling.c',
  'recording.c',
  'complete.c',
  'manual.c',
  'fields.c',
)
