// What a cubin says about its code.
//
//   auto cubin = Cubin::Open(image);
//   const Function* kernel = (*cubin)->FindFunction("_Z4scanPf");
//   for (const Frame& frame : (*cubin)->Frames(*kernel, pc)) ...
//
// Images may be damaged or hostile. A Cubin is for use by one thread at a time.

#ifndef WARPLINE_SYMBOLIZE_CUBIN_H_
#define WARPLINE_SYMBOLIZE_CUBIN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "symbolize/file.h"
#include "warpline/results.h"

namespace warpline::symbolize {

inline constexpr uint32_t kInstructionBytes = 16;

// Open refuses a cubin past one of these.
inline constexpr uint64_t kMaxCubinBytes = uint64_t{1} << 30;
inline constexpr uint64_t kMaxLineTableBytes = 32 << 20;
inline constexpr uint64_t kMaxIndirectCalls = 1 << 26;  // Callers times possible callees.
// Code that is inlined deeper than this has no lines.
inline constexpr uint32_t kMaxInlineDepth = 1024;
// The search for what an instruction waits for looks at so many instructions, the nearest first.
inline constexpr uint32_t kMaxProducerDistance = 8192;

struct Frame {
  uint32_t file = 0;  // Index into Cubin::files().
  uint32_t line = 0;
  std::string_view function;  // Mangled where the cubin has it so; empty if unknown.
};

// Code that the compiler placed inside another function's section, and that is reached by calls.
struct Subroutine {
  std::string name;        // For a clone, the function's own mangled name.
  bool is_helper = false;  // The compiler's own, such as a division. It has no lines.
  uint32_t begin = 0;      // Offsets in the section.
  uint32_t end = 0;
};

// A function with a section of its own. Program counters are offsets in that section.
struct Function {
  std::string name;  // Mangled.
  bool is_kernel = false;
  bool is_helper = false;  // As in Subroutine; with -rdc and -G, helpers have their own sections.
  std::string_view code;   // Empty if it was trimmed away.
  std::optional<Resources> resources;
  std::vector<uint32_t> spill_pcs;      // Sorted.
  std::vector<Subroutine> subroutines;  // Sorted by `begin`.
  // Indices into Cubin::functions(), sorted: what it calls, or may call through a pointer.
  std::vector<uint32_t> callees;
};

// The subroutine that holds `pc`, or null.
const Subroutine* FindSubroutine(const Function& function, uint32_t pc);

// What an instruction is there to wait for.
enum class Awaits : uint8_t {
  kNothing,
  kMbarrier,     // It tests one, and the branch after it is where the warp waits.
  kTensorCores,  // For a warpgroup's asynchronous products.
  kScoreboard,   // The hardware reports this wait at the next instruction.
};

struct DecodedInstruction {
  std::string_view opcode;  // Empty if unknown.
  Operation operation = Operation::kOther;
  Awaits awaits = Awaits::kNothing;
  uint8_t access_bytes = 0;  // That one thread loads or stores. It is 0 for other instructions.
  // How long one warp keeps a tensor core busy, in products of 16 x 8 x 4 halves. It is 0 if
  // unknown.
  uint8_t tensor_work = 0;
  uint8_t tensor_bits = 0;  // Of each number that it multiplies.
  bool falls_through = true;
  std::optional<uint32_t> branch_pc;
  // For a call: the offset of a subroutine in this section, or an index into Cubin::functions().
  std::optional<uint32_t> called_pc;
  std::optional<uint32_t> called_function;
};

// A function's instructions and what they depend on.
class Code {
 public:
  virtual ~Code() = default;
  // Indexed by pc / kInstructionBytes.
  virtual std::span<const DecodedInstruction> instructions() const = 0;
  // The pcs of the instructions whose scoreboards the one at `pc` may be waiting for, sorted.
  virtual std::vector<uint32_t> Producers(uint32_t pc) const = 0;
  // The pcs of the instructions that may run before the one at `pc`: the nearest `most`. Each path
  // ends with the first instruction for which `ends` is true.
  virtual std::vector<uint32_t> Before(uint32_t pc, bool (*ends)(const DecodedInstruction&),
                                       size_t most) const = 0;
};

class Cubin {
 public:
  // Copies `image`. Views that the Cubin hands out live as long as it does. `inlining` is
  // what DescribeInlining gave for this cubin, if Triton compiled it.
  static absl::StatusOr<std::unique_ptr<Cubin>> Open(std::string_view image,
                                                     std::string_view inlining = {});
  virtual ~Cubin() = default;

  virtual uint32_t sm_version() const = 0;
  virtual bool has_lines() const = 0;
  virtual std::span<const File> files() const = 0;
  virtual std::span<const Function> functions() const = 0;
  // Null if there is none. Where names repeat, the first.
  virtual const Function* FindFunction(std::string_view name) const = 0;

  // The inline chain of an instruction, innermost first. Empty if it has no line of its own.
  // The last frame names the function or the clone that holds it. `function` is from functions().
  virtual std::vector<Frame> Frames(const Function& function, uint32_t pc) const = 0;
  // Null if the architecture's encoding is unknown or the code was trimmed away.
  virtual std::unique_ptr<Code> Decode(const Function& function) const = 0;
};

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_CUBIN_H_
