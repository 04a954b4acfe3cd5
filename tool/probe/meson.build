tool_sources += files(
  'exits.c',
  'image.c',
  'instruction.c',
  'functions.c',
  'watchpoint.c',
)
