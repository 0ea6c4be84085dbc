# `cmake --install`, and `cpack` for a .tar.gz and a .deb.
include(GNUInstallDirs)

# Libraries from a cluster's modules are then found without the modules.
set_target_properties(cusim PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS cusim)
install(DIRECTORY configs data examples DESTINATION "${CMAKE_INSTALL_DATADIR}/cusim"
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN cusim.1 EXCLUDE)
install(FILES docs/cusim.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES app/completion.bash RENAME cusim
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_VENDOR cusim)
set(CPACK_PACKAGE_CONTACT "The cusim project")
set(CPACK_PACKAGE_DESCRIPTION "cusim compiles the equations in a short config file into stencil
kernels, runs them on a GPU, on CPU cores or on MPI ranks, and writes HDF5.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are found at run time, so the list of linked libraries misses them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, libc6-dev, libcairo2, fonts-dejavu-core, openmpi-bin")
foreach(package IN LISTS run_time_packages)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", ${package}")
endforeach()
include(CPack)
