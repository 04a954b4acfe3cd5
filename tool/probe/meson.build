tool_sources += files(
  'exits.c',
  'image.c',
  'instruction.c',
  'functions.c',
  'names.c',
  'watchpoint.c',
)
