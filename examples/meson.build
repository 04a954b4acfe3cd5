examples = [
]

foreach name : examples
  executable(
    name,
    name + '.c',
    include_directories: public_includes,
    link_with: libperch,
    dependencies: threads,
  )
endforeach
