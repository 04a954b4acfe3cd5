tool_sources += files(
  'exits.c',
  'hold.c',
  'image.c',
  'instruction.c',
  'functions.c',
  'watchpoint.c',
)
