// The addresses that emulation makes up. They lie above those of any real allocation, each in a
// window of 2^32 bytes.

#ifndef WARPLINE_EMULATE_ADDRESS_MAP_H_
#define WARPLINE_EMULATE_ADDRESS_MAP_H_

#include <cstdint>

namespace warpline::emulate {

// The upper words of generic addresses.
inline constexpr uint32_t kSharedWindow = 0x7e000000;
inline constexpr uint32_t kLocalWindow = 0x7e000001;
inline constexpr uint32_t kArgumentsWindow = 0x7e000002;
inline constexpr uint32_t kFirstVariableWindow = 0x7e000100;

constexpr uint32_t WindowOf(uint64_t address) { return address >> 32; }
constexpr uint64_t StartOf(uint32_t window) { return uint64_t{window} << 32; }

// Where the driver keeps facts of the launch in constant bank 0.
struct DriverConstants {
  uint32_t block;
  uint32_t grid;
  uint32_t stack_pointer;
  uint32_t dynamic_shared_bytes;
  uint32_t shared_window;  // From sm_100 it is only in a special register, and this is unused.
  uint32_t local_window;
  uint32_t arguments_address;
};

constexpr DriverConstants DriverConstantsOf(uint32_t sm_version) {
  if (sm_version >= 100) return {0x360, 0x370, 0x37c, 0x2ac, 0, 0x2f8, 0x348};
  return {0x0, 0xc, 0x28, 0x2c, 0x18, 0x20, sm_version >= 90 ? 0x198U : 0x40U};
}

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_ADDRESS_MAP_H_
