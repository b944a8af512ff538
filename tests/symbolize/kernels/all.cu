// One run of nvcc an architecture keeps the build short.

#include "calls.cu"
#include "chains.cu"
#include "waits.cu"
#include "zoo.cu"
