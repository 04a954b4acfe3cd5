tool_sources += files(
  'analysis.c',
  'importer.c',
  'samples.c',
  'load.c',
  'folded.c',
  'census.c',
  'annotate.c',
  'disassembler.c',
  'source_text.c',
  'watch.c',
  'calls.c',
  'counts.c',
  'abilities.c',
)
subdir('waiting')
