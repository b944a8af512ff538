# The Python package, on the fake driver. All but test_wheel.py import it from the folder `site`.
set(site ${CMAKE_CURRENT_BINARY_DIR}/site)
add_test(NAME python.install
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component python --prefix ${site})
set_tests_properties(python.install PROPERTIES LABELS python FIXTURES_SETUP python_site)

file(GLOB topics CONFIGURE_DEPENDS test_*.py)
foreach(file ${topics})
  cmake_path(GET file STEM topic)
  string(REPLACE test_ python. name ${topic})
  add_test(NAME ${name} COMMAND ${WARPLINE_PYTEST} ${file})
  set_tests_properties(${name} PROPERTIES LABELS python FIXTURES_REQUIRED python_site TIMEOUT 600
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in"
    ENVIRONMENT "WARPLINE_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${site};PYTHONDONTWRITEBYTECODE=1")
endforeach()
