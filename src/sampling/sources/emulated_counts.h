#ifndef WARPLINE_SAMPLING_SOURCES_EMULATED_COUNTS_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATED_COUNTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sampling/calls.h"
#include "sampling/captures.h"
#include "sampling/contexts.h"
#include "sampling/cubin_store.h"
#include "sampling/kernel_table.h"
#include "sampling/locks.h"
#include "sampling/sources/arguments.h"
#include "sampling/sources/device_memory.h"
#include "sampling/sources/emulator.h"
#include "sampling/sources/input_buffers.h"
#include "sampling/sources/input_copy.h"
#include "sampling/sources/kernel_codes.h"
#include "warpline/options.h"

namespace warpline::sampling {

// Gathers what emulation needs as the program launches its kernels: their code, a sample of their
// arguments and, where counts depend on it, their input. It runs on the program's threads, and
// never changes or waits for the program's work. Safe for any thread.
//
// Input is copied on a stream of our own while the launch waits, and so only if the launch's stream
// is idle. All copies for one kernel together take a millisecond at most.
class EmulatedCounts {
 public:
  struct Parts {
    const CudaApi& api;
    const CollectOptions& options;
    const Captures& captures;
    Contexts& contexts;
    CubinStore& cubins;
    Facts& facts;
    DeviceMemory& memory;
    std::function<void(uint32_t id)> on_own_stream;
  };

  // A kernel node of an executable graph.
  struct Node {
    Emulator::Subject* subject = nullptr;  // Null if its arguments are unknown.
    const KernelCode* code = nullptr;      // Null if no loaded module is known to hold it.
    CUfunction handle = nullptr;
    recording::Shape shape;
    std::string arguments;
  };

  // What passes from before a launch to after it.
  struct Pending {
    struct Input {
      Node node;
      std::map<uint32_t, uint64_t> variable_addresses;
      std::shared_ptr<InputCopy> copy;
    };
    std::vector<Input> inputs;
    // The kernel's code was not known, but its stream was idle.
    bool may_copy_after = false;
  };

  explicit EmulatedCounts(Parts parts);

  // Before a direct launch that is not routine. `kernel` is null at the first launch through a
  // handle, whose function has then been loaded. The locks may be taken and released. The result is
  // null for most launches.
  std::unique_ptr<Pending> BeforeLaunch(Hold& hold, Context& context, const std::string& name,
                                        Kernel* kernel, const Launch& launch);
  // Inside that first launch, which tells the cubin.
  void OnCubin(const recording::FunctionKey& key, std::string_view cubin) {
    codes_.Read(key, cubin);
  }
  // After such a launch has succeeded. `ordinal` counts the kernel's direct launches from 1.
  void AfterLaunch(std::unique_ptr<Pending> pending, Context& context, Kernel& kernel,
                   const Launch& launch, uint64_t ordinal);
  // After any direct launch that `tally` wants.
  void KeepArguments(const Context& context, const Kernel& kernel, const Launch& launch,
                     Tally& tally, uint64_t number);

  // When a graph is instantiated or changed. `key` may lack its cubin.
  Node DescribeNode(const Context& context, const recording::FunctionKey& key,
                    const Launch& launch);
  void AddNodeLaunches(const Node& node, uint64_t count);
  bool WantsInput(const Node& node, uint32_t gpu);
  // Around a launch of a graph, of which `nodes` want their input and which `writes`.
  std::unique_ptr<Pending> BeforeGraphLaunch(Hold& hold, Context& context, CUstream stream,
                                             std::vector<Node> nodes, const Writes& writes);
  void AfterGraphLaunch(std::unique_ptr<Pending> pending, const Context& context, CUstream stream);

  void ForgetHandles() { packer_.ForgetHandles(); }
  Emulator& emulator() { return emulator_; }

 private:
  // What has been spent on copying one kernel's input.
  struct Copies {
    Duration remaining = std::chrono::milliseconds(1);
    uint64_t least_threads = 0;  // Of a launch whose input is worth a copy.
    uint32_t tries = 0;          // In vain, since the last copy.
  };

  const KernelCode* FindLoadedCode(CUfunction handle, const std::string& name, bool must_be_sure);
  Copies CopiesOf(uint32_t gpu, const KernelCode& code);
  bool Wants(const Copies& copies, const KernelCode& code, const recording::Shape& shape) const;
  // Whether a launch that is large enough would get a copy.
  bool WantsMore(const Copies& copies, const KernelCode& code) const;
  void NoteTry(uint32_t gpu, const KernelCode& code);
  bool ReadyToCopy(Hold& hold, Context& context, CUstream stream, Duration patience);
  bool OpenReader(Hold& hold, Context& context);
  std::optional<Pending::Input> CopyInput(const Context& context, Node node,
                                          const Writes& meanwhile, bool recheck);
  void Submit(Pending::Input input);

  Parts parts_;
  ArgumentPacker packer_;
  KernelCodes codes_;
  Emulator emulator_;
  std::mutex mutex_;
  std::map<std::pair<uint32_t, const KernelCode*>, Copies> copies_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATED_COUNTS_H_
