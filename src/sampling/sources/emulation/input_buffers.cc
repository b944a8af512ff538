#include "sampling/sources/emulation/input_buffers.h"

#include <algorithm>
#include <set>

#include "sampling/sources/emulation/arguments.h"

namespace warpline::sampling {
namespace {

// Each takes a call of the driver's, so their number bounds the time of a copy.
constexpr size_t kMaxBuffers = 32;

bool AnyIn(const std::vector<uint64_t>& pointers, AddressRange range) {
  return std::any_of(pointers.begin(), pointers.end(),
                     [&](uint64_t pointer) { return range.Contains(pointer); });
}

void AddVariables(const cuda::Api& api, const DeviceMemory::Access& access, CUfunction handle,
                  const KernelCode& code, Inputs& inputs) {
  const emulate::DataNeeds& needs = code.needs;
  CUmodule module = nullptr;
  if (needs.read_variables.empty() ||
      api.cuFuncGetModule(&module, cuda::FunctionOf(api, handle)) != CUDA_SUCCESS) {
    return;
  }
  for (const uint32_t index : needs.read_variables) {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    if (inputs.buffers.size() == kMaxBuffers ||
        api.cuModuleGetGlobal(&address, &bytes, module,
                              code.image.variables.at(index).name.c_str()) != CUDA_SUCCESS ||
        !access.allocations().IsPlainDeviceMemory(access.context().gpu, address)) {
      continue;
    }
    inputs.variable_addresses[index] = address;
    const AddressRange range{address, address + bytes};
    const auto& written = needs.written_variables;
    inputs.buffers.push_back(
        {range, range,
         needs.writes_elsewhere || std::count(written.begin(), written.end(), index) != 0});
  }
}

void AddPointers(const DeviceMemory::Access& access, const KernelCode& code,
                 std::string_view arguments, Inputs& inputs) {
  // Stencils read a little ahead of their pointers.
  constexpr uint64_t kMargin = 256;
  // Pointers this close are taken to be views of one buffer.
  constexpr uint64_t kSameBuffer = 4096;

  const std::vector<uint64_t> written = WordsAt(arguments, code.needs.written_pointers);
  const std::vector<uint64_t> read_words = WordsAt(arguments, code.needs.read_pointers);
  const std::set<uint64_t> read(read_words.begin(), read_words.end());
  std::set<uint64_t> all = read;
  all.insert(written.begin(), written.end());

  const Context& context = access.context();
  for (const uint64_t pointer : read) {
    if (inputs.buffers.size() == kMaxBuffers) return;
    const auto allocation = access.allocations().Find(context.handle, context.gpu, pointer);
    if (!allocation) continue;
    AddressRange range{std::max(allocation->begin, (pointer - kMargin) / kMargin * kMargin),
                       allocation->end};
    if (const auto next = all.lower_bound(pointer + kSameBuffer); next != all.end()) {
      range.end = std::min(range.end, *next);
    }
    const AddressRange near{std::max(allocation->begin, pointer - kSameBuffer), range.end};
    inputs.buffers.push_back(
        {range, *allocation, code.needs.writes_elsewhere || AnyIn(written, near)});
  }
}

}  // namespace

void Writes::Add(const KernelCode& code, std::string_view arguments) {
  const std::vector<uint64_t> more = WordsAt(arguments, code.needs.written_pointers);
  pointers.insert(pointers.end(), more.begin(), more.end());
  variables |= !code.needs.written_variables.empty();
  anywhere |= code.obstacle.has_value() || code.needs.writes_elsewhere;
}

Inputs FindInputs(const cuda::Api& api, const DeviceMemory::Access& access, CUfunction handle,
                  const KernelCode& code, std::string_view arguments, const Writes& meanwhile) {
  Inputs inputs;
  if (meanwhile.anywhere) return inputs;
  if (!meanwhile.variables) AddVariables(api, access, handle, code, inputs);
  AddPointers(access, code, arguments, inputs);
  std::erase_if(inputs.buffers, [&](const InputBuffer& buffer) {
    return AnyIn(meanwhile.pointers, buffer.allocation);
  });
  std::sort(
      inputs.buffers.begin(), inputs.buffers.end(),
      [](const InputBuffer& a, const InputBuffer& b) { return a.range.begin < b.range.begin; });
  return inputs;
}

}  // namespace warpline::sampling
