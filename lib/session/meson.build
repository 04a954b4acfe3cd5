lib_sources += files(
  'describe.c',
  'image.c',
  'locate.c',
  'note.c',
  'origin.c',
  'session.c',
  'slot.c',
  'space.c',
  'stack.c',
  'task.c',
  'rules.c',
  'finder.c',
)
