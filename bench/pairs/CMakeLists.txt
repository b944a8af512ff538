warpline_cuda_program(pairs
  SOURCES harness.cu memory.cu arithmetic.cu launch.cu tuned.cu held_out.cu
    solver_old.cu solver_new.cu)
