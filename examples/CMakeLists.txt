foreach(example transpose bank_conflicts divergence solver)
  warpline_cuda_program(${example} SOURCES ${example}.cu API)
endforeach()

foreach(step step0 step1 step2)
  warpline_cuda_program(tutorial_${step} SOURCES tutorial/${step}.cu)
endforeach()
