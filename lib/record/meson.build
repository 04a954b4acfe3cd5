lib_sources += files(
  'decode.c',
  'event.c',
  'print.c',
  'tracepoint.c',
  'encode.c',
  'vet.c',
)
