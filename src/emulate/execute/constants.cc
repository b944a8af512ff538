#include "emulate/execute/constants.h"

#include <cstring>

#include "emulate/address_map.h"
#include "emulate/analyze/program.h"

namespace warpline::emulate {
namespace {

std::optional<uint32_t> BytesAt(const void* data, size_t size, size_t offset, uint32_t bytes) {
  if (offset > size || size - offset < bytes) return std::nullopt;
  const char* const at = static_cast<const char*>(data) + offset;
  uint32_t value = 0;
  // A size that the compiler knows makes the usual case one move.
  bytes == sizeof(value) ? std::memcpy(&value, at, sizeof(value)) : std::memcpy(&value, at, bytes);
  return value;
}

}  // namespace

std::optional<uint32_t> Constants::ReadDevice(uint64_t address, uint32_t bytes) const {
  if (memory_ == nullptr) return std::nullopt;
  const std::span<const uint8_t> known = memory_->At(address);
  read_device_data_ |= !known.empty();
  return BytesAt(known.data(), known.size(), 0, bytes);
}

std::optional<uint32_t> Constants::Read(uint8_t bank, uint32_t offset, uint32_t bytes) const {
  switch (bank) {
    case 0:
      if (image_.arguments_offset != 0 && offset >= image_.arguments_offset) {
        return ReadArguments(offset - image_.arguments_offset, bytes);
      }
      return ReadDriverConstant(offset);
    case 3:
      return ReadVariable(offset, bytes);
    case 4: {
      const auto found = image_.addresses.find(offset & ~7U);
      if (found == image_.addresses.end() || !found->second.variable) return std::nullopt;
      return AddressWord(*found->second.variable, found->second.addend, offset);
    }
    case kVariableAddressBank:
      return AddressWord(offset / 8, 0, offset);
    default:
      return ReadLiteral(bank, offset, bytes);
  }
}

// Compilers load a whole word where the last argument is shorter.
std::optional<uint32_t> Constants::ReadArguments(uint32_t offset, uint32_t bytes) const {
  const std::string& arguments = launch_.arguments;
  if (offset >= arguments.size()) return std::nullopt;
  return BytesAt(arguments.data(), arguments.size(), offset,
                 std::min<size_t>(bytes, arguments.size() - offset));
}

std::optional<uint32_t> Constants::ReadDriverConstant(uint32_t offset) const {
  constexpr uint32_t kTopOfStack = 0xfffdc0;
  const DriverConstants at = DriverConstantsOf(image_.sm_version);
  if (offset % 4 != 0) return std::nullopt;
  if (offset - at.block < 12) return shape_.block[(offset - at.block) / 4];
  if (offset - at.grid < 12) return shape_.grid[(offset - at.grid) / 4];
  if (offset == at.stack_pointer) return kTopOfStack;
  if (offset == at.dynamic_shared_bytes) return shape_.dynamic_shared_bytes;
  for (const auto& [place, window] :
       {std::pair(at.shared_window, kSharedWindow), std::pair(at.local_window, kLocalWindow),
        std::pair(at.arguments_address, kArgumentsWindow)}) {
    if (place != 0 && offset - place < 8) return offset == place ? 0 : window;
  }
  return std::nullopt;
}

std::optional<uint32_t> Constants::ReadVariable(uint32_t offset, uint32_t bytes) const {
  for (uint32_t i = 0; i < image_.variables.size(); ++i) {
    const symbolize::KernelImage::Variable& variable = image_.variables[i];
    if (!variable.constant_offset || offset - *variable.constant_offset >= variable.bytes) continue;
    const auto address = launch_.variable_addresses.find(i);
    if (address == launch_.variable_addresses.end()) return std::nullopt;
    const uint32_t inside = offset - *variable.constant_offset;
    return ReadDevice(address->second + inside, std::min<uint64_t>(bytes, variable.bytes - inside));
  }
  return ReadLiteral(3, offset, bytes);
}

std::optional<uint32_t> Constants::ReadLiteral(uint8_t bank, uint32_t offset,
                                               uint32_t bytes) const {
  const auto found = image_.literals.find(bank);
  if (found == image_.literals.end()) return std::nullopt;
  return BytesAt(found->second.data(), found->second.size(), offset, bytes);
}

uint32_t Constants::AddressWord(uint32_t variable, int64_t addend, uint32_t offset) const {
  const auto found = launch_.variable_addresses.find(variable);
  const uint64_t address = found != launch_.variable_addresses.end()
                               ? found->second
                               : StartOf(kFirstVariableWindow + variable);
  return (address + addend) >> (offset % 8 < 4 ? 0 : 32);
}

}  // namespace warpline::emulate
