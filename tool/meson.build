tool_sources = files('main.c')
foreach part : ['base', 'model', 'probe', 'analysis', 'output', 'cli', 'command']
  subdir(part)
endforeach
