# Run by CPack before it packs. The tarball carries its libraries; the .deb depends on the system's.
if(CPACK_GENERATOR STREQUAL TGZ)
  execute_process(
    COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/bundle-libraries ${CPACK_TEMPORARY_DIRECTORY}
    COMMAND_ERROR_IS_FATAL ANY)
endif()
