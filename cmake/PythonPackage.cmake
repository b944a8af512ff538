# The install component `python`, which lays out the contents of the wheel. scripts/pack-wheel packs it.
add_custom_target(python_package DEPENDS warpline_cli warpline_inject warpline_python)

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY python/warpline DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
install(TARGETS warpline_cli RUNTIME DESTINATION warpline/bin ${component})
install(TARGETS warpline_inject warpline_python LIBRARY DESTINATION warpline/lib ${component})

set(metadata ${PROJECT_BINARY_DIR}/install/python)
configure_file(python/metadata/METADATA.in ${metadata}/METADATA @ONLY)
configure_file(python/metadata/WHEEL.in ${metadata}/WHEEL @ONLY)
install(FILES ${metadata}/METADATA ${metadata}/WHEEL python/metadata/entry_points.txt LICENSE
  DESTINATION warpline-${PROJECT_VERSION}.dist-info ${component})
