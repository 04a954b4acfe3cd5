tool_sources += files(
  'call_probes.c',
  'hold.c',
  'modes.c',
  'probing.c',
  'recording.c',
  'run.c',
  'sampling.c',
  'study.c',
  'wall_companion.c',
  'wall_events.c',
)
