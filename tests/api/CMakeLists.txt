warpline_test(finish SOURCES finish_test.cc USES warpline_api)
target_compile_definitions(finish_test PRIVATE WARPLINE_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}")
warpline_test(profile SOURCES profile_test.cc USES warpline_api)
warpline_test(profiler SOURCES profiler_test.cc USES warpline fake_app)
