# The programs are often run on another machine, whose toolkit is most likely here.
list(APPEND CMAKE_BUILD_RPATH /usr/local/cuda/lib64)

warpline_cuda_program(gpu_scenarios SOURCES support.cu advice.cu counters.cu counts.cu endings.cu
  frees.cu grids.cu launch_counts.cu launches.cu lines.cu safety.cu servers.cu
  timeline.cu times.cu waits.cu)
warpline_cuda_program(gpu_cublas SOURCES support.cu cublas.cu waits.cu LIBRARIES CUDA::cublas)

# nvcc links these itself, since their device code needs linking too.
set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE} ${WARPLINE_NVCC_ARCH} -L${CUDAToolkit_LIBRARY_DIR})
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/caller.cu ${CMAKE_CURRENT_SOURCE_DIR}/callee.cu)
list(APPEND nvcc -std=c++17 -I${PROJECT_SOURCE_DIR}/include)
# In a file, since nvcc would hand the dollar sign to a shell.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/rpath.txt [[-rpath=$ORIGIN/../lib]])
set(api -L$<TARGET_FILE_DIR:warpline> -lwarpline -Xlinker=@rpath.txt)
set(rdc ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gpu_rdc)
set(debug ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gpu_debug)
add_custom_command(OUTPUT ${rdc} ${debug} DEPENDS ${sources} warpline VERBATIM
  COMMAND ${nvcc} -rdc=true -lineinfo ${sources} ${api} -o ${rdc}
  COMMAND ${nvcc} -rdc=true -G ${sources} ${api} -o ${debug})

add_custom_target(gpu_tests ALL DEPENDS ${rdc} ${debug})
add_dependencies(gpu_tests gpu_scenarios gpu_cublas)

warpline_cuda_program(gpu_api SOURCES support.cu api.cu API LIBRARIES CUDA::nvrtc)

add_custom_command(OUTPUT plugin.o DEPENDS plugin.cu warpline VERBATIM
  COMMAND ${nvcc} -lineinfo -Xcompiler=-fPIC
    -c ${CMAKE_CURRENT_SOURCE_DIR}/plugin.cu -o plugin.o)
add_library(gpu_plugin MODULE plugin.o)
set_target_properties(gpu_plugin PROPERTIES LINKER_LANGUAGE CXX PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(gpu_plugin PRIVATE warpline CUDA::cudart_static)

add_dependencies(gpu_tests gpu_api gpu_plugin)
if(WARPLINE_BUILD_EXAMPLES)
  add_dependencies(gpu_tests transpose bank_conflicts divergence solver
    tutorial_step0 tutorial_step1 tutorial_step2)
endif()
