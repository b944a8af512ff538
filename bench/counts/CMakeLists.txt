warpline_cuda_program(counting_rules SOURCES rules.cu)
