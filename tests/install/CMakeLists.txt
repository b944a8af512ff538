foreach(case exported_symbols find_package pkg_config fetch_content tarball deb)
  add_test(NAME install.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${case} ${PROJECT_BINARY_DIR})
  # Installing writes a manifest to the build folder.
  set_tests_properties(install.${case} PROPERTIES LABELS install RESOURCE_LOCK install TIMEOUT 900
    SKIP_RETURN_CODE 77 ENVIRONMENT_MODIFICATION PATH=path_list_append:${CUDAToolkit_BIN_DIR})
endforeach()
