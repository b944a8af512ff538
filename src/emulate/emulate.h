// Counts a kernel's threads, sectors and bank conflicts by running a few of its blocks on the CPU.
//
//   auto image = symbolize::ReadKernelImage(cubin, mangled_name);
//   const Launch launch{.arguments = bytes};
//   auto counts = Emulate(*image, cubin_id, shape, {&launch, 1});
//
// Whatever cannot be known, such as the result of an atomic, makes the figures that depend on it
// unknown. These are pure functions: they use no CUDA, thread or file, and the same input gives the
// same counts. The code may be damaged or hostile. See docs/maintainers/emulator.md.

#ifndef WARPLINE_EMULATE_EMULATE_H_
#define WARPLINE_EMULATE_EMULATE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "recording/recording.h"
#include "symbolize/kernel_image.h"

namespace warpline::emulate {

// Device memory as it was when a launch began.
class Memory {
 public:
  virtual ~Memory() = default;
  // The known bytes from `address` on, as far as they lie together; empty if the first is unknown.
  // The view is valid until the next call. This is called for each lane of a load, so it should be
  // quick.
  virtual std::span<const uint8_t> At(uint64_t address) = 0;
  // How many reads have failed only because they came too late, as after the program's free.
  virtual uint64_t late_reads() const { return 0; }
};

// What a kernel's counts depend on besides its shape and its arguments. Pointers are given as
// offsets in Launch::arguments, sorted. They are the 8-byte words that an address is computed from,
// so some of them may be sizes or strides.
struct DataNeeds {
  // Those through which it loads values that feed an address, a branch or a guard.
  std::vector<uint32_t> read_pointers;
  // Those through which it may write.
  std::vector<uint32_t> written_pointers;
  // The same two for KernelImage::variables, as indices.
  std::vector<uint32_t> read_variables;
  std::vector<uint32_t> written_variables;
  // It may also write through a pointer that it has loaded, or with an unknown instruction.
  bool writes_elsewhere = false;

  bool any() const { return !read_pointers.empty() || !read_variables.empty(); }
};

// Takes about as long as decoding the kernel: a millisecond for a few thousand instructions. Fails
// with kUnimplemented if the architecture is unknown.
absl::StatusOr<DataNeeds> FindDataNeeds(const symbolize::KernelImage& image);

struct Launch {
  std::string arguments;     // Laid out as KernelImage::parameters says.
  double weight = 1;         // How many launches it stands for.
  Memory* memory = nullptr;  // Null if none of it is known.
  // The device addresses of KernelImage::variables, by index. One that is missing gets an address
  // of its own, with unknown contents.
  std::map<uint32_t, uint64_t> variable_addresses;
};

struct Limits {
  // Scales the work that is spent on a kernel. At 1 that is up to about a tenth of a second, and
  // most kernels need a millisecond or two.
  double effort = 1;
  // Optional, and asked about once a millisecond. Once it says true, Emulate returns at once, with
  // what it has if that is a fair sample of the blocks, and else with kDeadlineExceeded.
  std::function<bool()> should_stop;
};

// The counts of the mean of `launches`, which all have `shape`. `cubin` goes into the result's
// keys. Fails with kUnimplemented if the architecture is unknown, and with kInvalidArgument if no
// GPU could launch `shape`.
absl::StatusOr<recording::CountedLaunch> Emulate(const symbolize::KernelImage& image,
                                                 recording::CubinId cubin,
                                                 const recording::Shape& shape,
                                                 std::span<const Launch> launches,
                                                 const Limits& limits = {});

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EMULATE_H_
