foreach(example transpose bank_conflicts divergence solver)
  warpline_cuda_program(${example} SOURCES ${example}.cu API)
endforeach()
