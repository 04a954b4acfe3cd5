lib_sources += files(
  'extension.c',
  'writer.c',
  'container.c',
  'destination.c',
  'stored_events.c',
  'stored_features.c',
)
