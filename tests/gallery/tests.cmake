# Each example checks itself with `expect`, and must give no warning.
file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/configs/*.cfg")
foreach(example IN LISTS examples)
  get_filename_component(name "${example}" NAME_WE)
  add_test(NAME gallery_${name}
           COMMAND cusim run "${example}" --threads 1 --force -o "gallery/${name}.h5")
  set_tests_properties(gallery_${name} PROPERTIES ENVIRONMENT "${test_environment}"
                                                  FAIL_REGULAR_EXPRESSION "\\.cfg:[0-9]+: warning")
endforeach()
