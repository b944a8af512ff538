// CUB's block algorithms: deep inline chains through many headers, and long names.

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

constexpr int kThreads = 128;

template <typename T>
__global__ void SortAndScan(T* data) {
  using Sort = cub::BlockRadixSort<T, kThreads, 4>;
  using Scan = cub::BlockScan<T, kThreads>;
  using Reduce = cub::BlockReduce<T, kThreads>;
  __shared__ typename Sort::TempStorage sort;
  __shared__ typename Scan::TempStorage scan;
  __shared__ typename Reduce::TempStorage reduce;
  T items[4];
  for (int i = 0; i < 4; ++i) items[i] = data[threadIdx.x * 4 + i];
  Sort(sort).Sort(items);                         // @sort
  Scan(scan).InclusiveSum(items, items);          // @scan
  data[threadIdx.x] = Reduce(reduce).Sum(items);  // @reduce
}

template __global__ void SortAndScan<int>(int*);
template __global__ void SortAndScan<double>(double*);
