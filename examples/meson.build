examples = [
]

foreach name : examples
  test_programs += executable(
    name,
    name + '.c',
    include_directories: public_includes,
    link_with: libperch,
    dependencies: threads,
  )
endforeach
