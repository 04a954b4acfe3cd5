tool_sources += files(
  'commands.c',
  'default.c',
  'report.c',
  'record.c',
  'diff.c',
)
