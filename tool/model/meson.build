tool_sources += files(
  'histogram.c',
  'locks.c',
  'table.c',
  'profile.c',
  'selection.c',
  'ranking.c',
  'tree.c',
  'window.c',
  'filter.c',
  'comparison.c',
  'annotation.c',
)
