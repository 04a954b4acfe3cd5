unit_tests = [
  'common',
]

cmocka = dependency('cmocka')
harness = static_library(
  'harness',
  'lib/harness.c',
  include_directories: source_includes,
  dependencies: cmocka,
)

foreach name : unit_tests
  executable(
    name + '_test',
    'lib' / name + '_test.c',
    c_args: '-DBUILDING_LIBPERCH',
    include_directories: source_includes,
    link_with: [harness, libperch_internal, common],
    dependencies: lib_dependencies + [cmocka, libm],
  )
endforeach
