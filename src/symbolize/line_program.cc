#include "symbolize/line_program.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <filesystem>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "re2/re2.h"

namespace warpline::symbolize {
namespace {

template <typename Word>
void Patch(std::string& data, const Relocation& relocation, uint64_t base) {
  const auto old = ReadAt<Word>(data, relocation.offset);
  if (!old) return;
  const auto value = static_cast<Word>(base + relocation.addend.value_or(*old));
  std::memcpy(data.data() + relocation.offset, &value, sizeof(value));
}

// Reads DWARF's encodings in turn. Past the end, every value is zero or empty.
class DwarfBytes {
 public:
  explicit DwarfBytes(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string_view Take(uint64_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename T>
  T Fixed() {
    return ReadAt<T>(Take(sizeof(T)), 0).value_or(0);
  }

  std::string_view String() {
    const std::string_view text = Take(rest_.find('\0'));
    Take(1);
    return text;
  }

  // A signed number comes back in two's complement.
  uint64_t Leb128(bool is_signed = false) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      if (is_signed && (byte & 0x40) != 0 && shift < 57) value |= ~uint64_t{0} << (shift + 7);
      break;
    }
    return value;
  }

 private:
  std::string_view rest_;
};

class LineProgramReader {
 public:
  LineProgram Read(std::string_view section) && {
    for (DwarfBytes units(section); !units.empty();) {
      DwarfBytes unit(units.Take(units.Fixed<uint32_t>()));
      if (ReadHeader(unit)) RunOpcodes(unit);
    }
    std::ranges::stable_sort(program_.rows, {}, &LineRow::address);
    return std::move(program_);
  }

 private:
  static constexpr size_t kMaxFileEntries = 4096;

  enum StandardOpcode : uint8_t {
    kExtended = 0,
    kCopy = 1,
    kAdvancePc = 2,
    kAdvanceLine = 3,
    kSetFile = 4,
    kConstAddPc = 8,
    kFixedAdvancePc = 9,
  };
  enum ExtendedOpcode : uint8_t { kEndSequence = 1, kSetAddress = 2, kNvidiaInlinedCall = 0x90 };

  struct Registers {
    uint64_t address = 0;
    uint64_t file = 1;
    uint32_t line = 1;
    bool is_inlined = false;
  };

  bool ReadHeader(DwarfBytes& unit) {
    const auto version = unit.Fixed<uint16_t>();
    if (version < 2 || version > 4) return false;
    DwarfBytes header(unit.Take(unit.Fixed<uint32_t>()));
    address_step_ = header.Fixed<uint8_t>();
    header.Take(version == 4 ? 2 : 1);  // The operations in an instruction, and default_is_stmt.
    line_base_ = header.Fixed<int8_t>();
    line_range_ = header.Fixed<uint8_t>();
    opcode_base_ = header.Fixed<uint8_t>();
    if (line_range_ == 0 || opcode_base_ == 0) return false;
    operand_counts_ = header.Take(opcode_base_ - 1);
    return operand_counts_.size() + 1 == opcode_base_ && ReadFiles(header);
  }

  bool ReadFiles(DwarfBytes& header) {
    std::vector<std::string_view> folders(1);
    for (std::string_view folder; !(folder = header.String()).empty();) folders.push_back(folder);
    unit_files_.clear();
    for (std::string_view name; !(name = header.String()).empty();) {
      const uint64_t folder = header.Leb128();
      const uint64_t mtime = header.Leb128();
      const uint64_t size = header.Leb128();
      if (++file_entries_ > kMaxFileEntries || folder >= folders.size() ||
          folders[folder].size() + name.size() > size_t{4} * PATH_MAX) {
        return false;
      }
      const std::string path = NormalPath(std::filesystem::path(folders[folder]) / name);
      const auto [entry, is_new] = file_by_path_.try_emplace(path, program_.files.size());
      if (is_new) program_.files.push_back({path, size, mtime});
      unit_files_.push_back(entry->second);
    }
    return true;
  }

  void RunOpcodes(DwarfBytes& opcodes) {
    state_ = {};
    while (!opcodes.empty()) {
      const auto opcode = opcodes.Fixed<uint8_t>();
      if (opcode >= opcode_base_) {
        Advance((opcode - opcode_base_) / line_range_);
        state_.line += line_base_ + (opcode - opcode_base_) % line_range_;
        AddRow(state_.line);
      } else if (opcode == kExtended) {
        RunExtended(DwarfBytes(opcodes.Take(opcodes.Leb128())));
      } else {
        RunStandard(opcode, opcodes);
      }
    }
  }

  void RunStandard(uint8_t opcode, DwarfBytes& operands) {
    switch (opcode) {
      case kCopy:
        return AddRow(state_.line);
      case kAdvancePc:
        return Advance(operands.Leb128());
      case kAdvanceLine:
        state_.line += static_cast<uint32_t>(operands.Leb128(/*is_signed=*/true));
        return;
      case kSetFile:
        state_.file = operands.Leb128();
        return;
      case kConstAddPc:
        return Advance((UINT8_MAX - opcode_base_) / line_range_);
      case kFixedAdvancePc:
        state_.address += operands.Fixed<uint16_t>();
        return;
      default:
        for (auto left = static_cast<uint8_t>(operand_counts_[opcode - 1]); left > 0; --left) {
          operands.Leb128();
        }
    }
  }

  void RunExtended(DwarfBytes operation) {
    const auto opcode = operation.Fixed<uint8_t>();
    if (opcode == kSetAddress) state_.address = operation.Fixed<uint64_t>();
    if (opcode == kNvidiaInlinedCall) state_.is_inlined = operation.Leb128() != 0;
    if (opcode == kEndSequence) {
      AddRow(0);
      state_ = {};
    }
  }

  void Advance(uint64_t steps) { state_.address += steps * address_step_; }

  void AddRow(uint32_t line) {
    if (SectionOf(state_.address) == 0) return;
    LineRow row{.address = state_.address, .line = line, .is_inlined = state_.is_inlined};
    if (state_.file - 1 < unit_files_.size()) row.file = unit_files_[state_.file - 1];
    program_.rows.push_back(row);
  }

  LineProgram program_;
  absl::flat_hash_map<std::string, uint32_t> file_by_path_;
  size_t file_entries_ = 0;

  // Of the unit that is being read.
  uint8_t address_step_ = 0;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 0;
  uint8_t opcode_base_ = 0;
  std::string_view operand_counts_;
  std::vector<uint32_t> unit_files_;  // Indices into `program_.files`.
  Registers state_;
};

}  // namespace

std::string Relocated(const ElfFile& elf, const Section& target) {
  constexpr uint32_t kAbsolute32 = 1, kAbsolute64 = 2;
  std::string data(target.data);
  const size_t index = &target - elf.sections.data();
  for (const Section& section : elf.sections) {
    if (!section.is_relocations() || section.header.sh_info != index) continue;
    for (const Relocation& relocation : elf.Relocations(section)) {
      const Symbol& symbol = elf.symbols[relocation.symbol];
      const bool in_code = elf.sections[symbol.section].is_code();
      const uint64_t base = symbol.value + (in_code ? CodeAddress(symbol.section, 0) : 0);
      if (relocation.type == kAbsolute32) Patch<uint32_t>(data, relocation, base);
      if (relocation.type == kAbsolute64) Patch<uint64_t>(data, relocation, base);
    }
  }
  return data;
}

// nvcc writes bytes past ASCII as octal escapes. The assembler leaves them so, and takes the last
// backslash in a file's own name for the end of its folder, which cuts a UTF-8 character in two.
std::string NormalPath(std::string written) {
  if (written.find("\\3") != std::string::npos) {
    static const LazyRE2 kCut{
        R"((\\3[0-3]\d|\\3[45]\d\\2\d\d|\\36\d\\2\d\d\\2\d\d)/(2\d\d[^/]*)$)"};
    RE2::Replace(&written, *kCut, R"(\1\\\2)");
    if (std::string bytes; absl::CUnescape(written, &bytes)) written = std::move(bytes);
  }
  return std::filesystem::path(written).lexically_normal();
}

LineProgram ReadLineProgram(const ElfFile& elf, std::string_view section) {
  const Section* const found = elf.Find(section);
  return found != nullptr ? LineProgramReader().Read(Relocated(elf, *found)) : LineProgram{};
}

}  // namespace warpline::symbolize
