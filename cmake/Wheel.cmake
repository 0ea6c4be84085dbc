# What pip installs, as pyproject.toml asks. The program lies in the package, where the paths to the
# libraries that a wheel carries hold under any layout, and python/_cusim_command starts it.
set_target_properties(cusim PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS libcusim LIBRARY DESTINATION cusim)
install(TARGETS cusim RUNTIME DESTINATION cusim/bin)

set(share "${SKBUILD_DATA_DIR}/share")
install(DIRECTORY configs data examples DESTINATION "${share}/cusim" USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)
install(FILES docs/cusim.1 DESTINATION "${share}/man/man1")
install(FILES app/completion.bash RENAME cusim DESTINATION "${share}/bash-completion/completions")

if(CUSIM_PORTABLE)
  foreach(binary cusim libcusim)
    target_sources(${binary} PRIVATE cmake/portable.c)
    target_link_options(${binary} PRIVATE LINKER:--wrap=stdin,--wrap=stdout,--wrap=stderr,--wrap=hypot)
  endforeach()
  install(DIRECTORY "${PROJECT_BINARY_DIR}/licenses" DESTINATION "${SKBUILD_METADATA_DIR}")
endif()
