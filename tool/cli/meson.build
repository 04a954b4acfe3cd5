tool_sources += files(
  'help.c',
  'input.c',
  'output.c',
  'parse.c',
  'value.c',
  'subject.c',
  'complete.c',
  'manual.c',
  'fields.c',
)
