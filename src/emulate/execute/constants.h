// The constant banks of one launch: its shape and arguments, the compiler's literals, the program's
// `__constant__` variables, and the addresses of its `__device__` ones.

#ifndef WARPLINE_EMULATE_EXECUTE_CONSTANTS_H_
#define WARPLINE_EMULATE_EXECUTE_CONSTANTS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "emulate/emulate.h"
#include "emulate/execute/registers.h"

namespace warpline::emulate {

class Constants {
 public:
  // The first three must outlive this. Without `memory`, `__constant__` variables are unknown.
  Constants(const symbolize::KernelImage& image, const recording::Shape& shape,
            const Launch& launch, Memory* memory)
      : image_(image), shape_(shape), launch_(launch), memory_(memory) {}

  // These read up to four bytes, if they are known.
  std::optional<uint32_t> Read(uint8_t bank, uint32_t offset, uint32_t bytes = 4) const;
  std::optional<uint32_t> ReadArguments(uint32_t offset, uint32_t bytes) const;
  std::optional<uint32_t> ReadDevice(uint64_t address, uint32_t bytes) const;
  static Cause WhyUnknown(uint8_t bank) {
    return bank == 3 ? Cause::kDeviceData : Cause::kHardwareState;
  }

  const recording::Shape& shape() const { return shape_; }
  uint64_t late_reads() const { return memory_ != nullptr ? memory_->late_reads() : 0; }
  bool read_device_data() const { return read_device_data_; }

 private:
  std::optional<uint32_t> ReadDriverConstant(uint32_t offset) const;
  std::optional<uint32_t> ReadVariable(uint32_t offset, uint32_t bytes) const;
  std::optional<uint32_t> ReadLiteral(uint8_t bank, uint32_t offset, uint32_t bytes) const;
  uint32_t AddressWord(uint32_t variable, int64_t addend, uint32_t offset) const;

  const symbolize::KernelImage& image_;
  const recording::Shape& shape_;
  const Launch& launch_;
  Memory* memory_;
  mutable bool read_device_data_ = false;
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EXECUTE_CONSTANTS_H_
