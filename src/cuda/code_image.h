// What a program hands the driver to load: a cubin, a fat binary, nvcc's wrapper of one, or PTX.

#ifndef WARPLINE_CUDA_CODE_IMAGE_H_
#define WARPLINE_CUDA_CODE_IMAGE_H_

namespace warpline::cuda {

// Whether the image has line tables, and was built so that its kernels may call functions in other
// sections. `image` is the program's, and need not be valid. PTX is taken to have no such
// functions.
bool ImageHasCallees(const void* image);

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_CODE_IMAGE_H_
