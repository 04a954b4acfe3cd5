tool_sources = files('main.c')
foreach part : ['base', 'model', 'analysis', 'output', 'cli', 'command']
  subdir(part)
endforeach
