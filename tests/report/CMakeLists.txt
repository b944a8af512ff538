add_library(report_made_up STATIC made_up.cc)
warpline_configure(report_made_up)
target_include_directories(report_made_up PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(report_made_up PRIVATE -O0)
target_link_libraries(report_made_up PUBLIC warpline_report)

warpline_test(report
  SOURCES counts_test.cc diff_test.cc resources_test.cc text_test.cc timeline_test.cc
    export/exports_test.cc export/sarif_test.cc page/html_test.cc text/views_test.cc
  USES report_made_up warpline_attribution)

add_executable(report_write_page page/write_page.cc)
warpline_configure(report_write_page)
set_target_properties(report_write_page PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(report_write_page PRIVATE report_made_up)

add_test(NAME page COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/page/run)
add_test(NAME formats COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/page/run formats)
set_tests_properties(page formats PROPERTIES
  LABELS report TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT WARPLINE_BUILD=${PROJECT_BINARY_DIR})
