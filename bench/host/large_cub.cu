// About 6 MB of CUB's kernels with line tables, for symbolize_benchmark.cc. It is never run.

#include <cstdint>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

template <typename T>
void UseAlgorithms(void* scratch, size_t& bytes, T* data, int* values, int count) {
  cub::DeviceRadixSort::SortKeys(scratch, bytes, data, data, count);
  cub::DeviceRadixSort::SortPairs(scratch, bytes, data, data, values, values, count);
  cub::DeviceMergeSort::SortKeys(scratch, bytes, data, count, cuda::std::less<T>());
  cub::DeviceScan::InclusiveSum(scratch, bytes, data, data, count);
  cub::DeviceReduce::Sum(scratch, bytes, data, data, count);
}

template void UseAlgorithms(void*, size_t&, int32_t*, int*, int);
template void UseAlgorithms(void*, size_t&, uint16_t*, int*, int);
template void UseAlgorithms(void*, size_t&, float*, int*, int);
template void UseAlgorithms(void*, size_t&, double*, int*, int);
template void UseAlgorithms(void*, size_t&, int64_t*, int*, int);
