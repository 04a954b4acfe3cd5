tool_sources += files(
  'futex_words.c',
  'history.c',
  'ledger.c',
  'lock_index.c',
  'lock_kind.c',
  'locks.c',
  'roles.c',
  'sched.c',
  'syscall.c',
  'tasks.c',
  'tracker.c',
  'wall.c',
)
