# `cmake --install`, the CMake and pkg-config packages, and CPack's .deb and tarball.
include(CMakePackageConfigHelpers)

# Everything finds the rest by relative paths, so an installation can be moved.
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(warpline_cli PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin} EXPORT_NAME cli)

install(TARGETS warpline warpline_cli EXPORT warpline INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS warpline_inject LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/warpline TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC)

set(generated ${PROJECT_BINARY_DIR}/install)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/warpline)
write_basic_package_version_file(${generated}/warpline-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(EXPORT warpline NAMESPACE warpline:: FILE warpline-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/warpline-config.cmake ${generated}/warpline-config-version.cmake
  DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/warpline.pc.in ${generated}/warpline.pc @ONLY)
install(FILES ${generated}/warpline.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# These ask the command, so they always match it.
install(FILES cmake/completion.bash RENAME warpline
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES cmake/completion.fish RENAME warpline.fish
  DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The warpline authors")
  set(CPACK_PACKAGE_FILE_NAME warpline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake)
  include(CPack)
endif()
