#include "cli/cubins/kernel_arguments.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "report/numbers.h"

namespace warpline::cli {
namespace {

using symbolize::Parameter;

// Buffers lie so far apart that no kernel's accesses to one reach the next.
constexpr uint64_t kFirstBuffer = uint64_t{0x10} << 40;
constexpr uint64_t kBufferSpacing = uint64_t{1} << 37;

// No GPU takes more, so a parameter past this is from a damaged cubin.
constexpr uint64_t kMostArgumentBytes = 1 << 16;

enum class ValueKind { kUnknown, kInteger, kReal, kPointer };

ValueKind KindOfType(const std::string& type) {
  static const LazyRE2 kInteger = {"bool|((un)?signed )?(char|short|int|long|long long)"};
  if (type.ends_with('*')) return ValueKind::kPointer;
  if (type == "float" || type == "double") return ValueKind::kReal;
  return RE2::FullMatch(type, *kInteger) ? ValueKind::kInteger : ValueKind::kUnknown;
}

// The types between the last parentheses of a demangled name. Empty if it has none.
std::vector<std::string> ParameterTypes(const std::string& name) {
  std::vector<std::string> types;
  if (!name.ends_with(')')) return types;
  size_t end = name.size() - 1;
  int depth = 0;
  for (size_t at = end; at-- > 0;) {
    const char c = name[at];
    if (depth == 0 && (c == ',' || c == '(')) {
      types.emplace_back(absl::StripAsciiWhitespace(name.substr(at + 1, end - at - 1)));
      if (c == '(') break;
      end = at;
    } else if (c == ')' || c == '>' || c == '}') {
      ++depth;
    } else if (c == '(' || c == '<' || c == '{') {
      --depth;
    }
  }
  std::ranges::reverse(types);
  return types;
}

template <typename T, typename... Base>
std::errc ParseWhole(std::string_view text, T& value, Base... base) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base...);
  return stop == end ? error : std::errc::invalid_argument;
}

absl::Status Refusal(const std::string& why) { return absl::InvalidArgumentError(why); }
absl::Status NotANumber() { return Refusal("it is neither a number nor `ptr`"); }
absl::Status TooLarge(uint32_t bytes) {
  return Refusal("it does not fit in " + report::Counted(bytes, "byte"));
}

absl::StatusOr<uint64_t> IntegerBits(std::string_view text, uint32_t bytes) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  uint64_t size = 0;
  const std::errc error = ParseWhole(text.substr(hex ? 2 : 0), size, hex ? 16 : 10);
  if (error == std::errc::invalid_argument) return NotANumber();
  const uint64_t all_ones = ~uint64_t{0} >> (64 - 8 * bytes);
  if (error != std::errc{} || size > (negative ? all_ones / 2 + 1 : all_ones)) {
    return TooLarge(bytes);
  }
  return negative ? -size : size;
}

absl::StatusOr<uint64_t> RealBits(std::string_view text, uint32_t bytes) {
  double value = 0;
  const std::errc error = ParseWhole(text, value);
  if (error == std::errc::invalid_argument || !std::isfinite(value)) return NotANumber();
  if (bytes != sizeof(float) && bytes != sizeof(double)) {
    return Refusal("only 4 or 8 bytes hold a floating-point number; give its bits, such as 0x3c00");
  }
  if (error != std::errc{}) return TooLarge(bytes);
  if (bytes == sizeof(double)) return std::bit_cast<uint64_t>(value);
  float single = 0;
  if (ParseWhole(text, single) != std::errc{}) return TooLarge(bytes);
  return std::bit_cast<uint32_t>(single);
}

class ArgumentPacker {
 public:
  // Fails if `text` does not suit the parameter.
  absl::Status Pack(const std::string& text, const Parameter& parameter, ValueKind kind) {
    const uint64_t end = uint64_t{parameter.offset} + parameter.bytes;
    if (end > kMostArgumentBytes) return Refusal("the cubin gives it an impossible place");
    bytes_.resize(std::max<size_t>(bytes_.size(), end));
    const bool scalar = text.find_first_of(":@") == std::string::npos && text != "..." &&
                        parameter.bytes <= 8 && std::has_single_bit(parameter.bytes);
    if (scalar) return Store(text, parameter.offset, parameter.bytes, kind);
    if (kind != ValueKind::kUnknown) return Refusal("the parameter is not a struct");
    return PackFields(text, parameter);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  // Each field is aligned to its size, as a compiler lays out a struct.
  absl::Status PackFields(const std::string& text, const Parameter& parameter) {
    std::vector<std::string> fields = absl::StrSplit(text, ':');
    const bool rest_is_zero = fields.back() == "...";
    if (rest_is_zero) fields.pop_back();
    uint32_t used = 0;
    uint32_t alignment = 1;
    const auto aligned = [&](uint32_t to) { return (used + to - 1) / to * to; };
    for (const std::string& field : fields) {
      const size_t mark = field.find('@');
      uint32_t size = field == "ptr" ? 8 : 4;
      if (mark != std::string::npos && (ParseWhole(field.substr(mark + 1), size) != std::errc{} ||
                                        size > 8 || !std::has_single_bit(size))) {
        return Refusal("a field's size is @1, @2, @4 or @8");
      }
      used = aligned(size) + size;
      alignment = std::max(alignment, size);
      if (used > parameter.bytes) {
        return Refusal("its fields do not fit in " + report::Counted(parameter.bytes, "byte"));
      }
      absl::Status status =
          Store(field.substr(0, mark), parameter.offset + used - size, size, ValueKind::kUnknown);
      if (!status.ok()) return status;
    }
    if (rest_is_zero || aligned(alignment) >= parameter.bytes) return absl::OkStatus();
    return Refusal(absl::StrCat("it fills ", used, " of the struct's ", parameter.bytes,
                                " bytes. Join its fields with colons, as in ptr:1024:0.5, and end "
                                "with :... to make the rest zero"));
  }

  absl::Status Store(const std::string& text, uint32_t offset, uint32_t size, ValueKind kind) {
    const absl::StatusOr<uint64_t> bits = BitsOf(text, size, kind);
    if (bits.ok()) std::memcpy(bytes_.data() + offset, &*bits, size);
    return bits.status();
  }

  absl::StatusOr<uint64_t> BitsOf(const std::string& text, uint32_t size, ValueKind kind) {
    if (text == "ptr") {
      if (size != 8 || kind == ValueKind::kReal) return Refusal("the parameter is not a pointer");
      return kFirstBuffer + kBufferSpacing * buffers_++;
    }
    const bool hex = text.find_first_of("xX") != std::string::npos;
    const bool real = !hex && text.find_first_of(".eE") != std::string::npos;
    if (!real && (hex || kind != ValueKind::kReal)) return IntegerBits(text, size);
    if (kind == ValueKind::kInteger || kind == ValueKind::kPointer) {
      return RealBits(text, sizeof(double)).ok() ? Refusal("the parameter takes a whole number")
                                                 : NotANumber();
    }
    return RealBits(text, size);
  }

  std::string bytes_;
  uint64_t buffers_ = 0;
};

// "2 arguments (of 8, 4 bytes)".
std::string DescribeParameters(std::span<const Parameter> parameters) {
  if (parameters.empty()) return "no arguments";
  const auto size = [](std::string* out, const Parameter& each) {
    absl::StrAppend(out, each.bytes);
  };
  return absl::StrCat(report::Counted(parameters.size(), "argument"), " (of ",
                      absl::StrJoin(parameters, ", ", size), " bytes)");
}

}  // namespace

absl::StatusOr<std::string> PackArguments(std::string_view text, const std::string& name,
                                          std::span<const Parameter> parameters) {
  std::vector<std::string> values;
  if (!text.empty()) values = absl::StrSplit(std::string(text), ',');
  if (values.size() != parameters.size()) {
    return Refusal(absl::StrCat(name, " takes ", DescribeParameters(parameters),
                                ", but --args gives ", values.size(), "."));
  }
  const std::vector<std::string> types = ParameterTypes(name);
  ArgumentPacker packer;
  for (size_t i = 0; i < values.size(); ++i) {
    absl::StripAsciiWhitespace(&values[i]);
    const ValueKind kind =
        types.size() == values.size() ? KindOfType(types[i]) : ValueKind::kUnknown;
    const absl::Status status = packer.Pack(values[i], parameters[i], kind);
    if (status.ok()) continue;
    return Refusal(absl::StrCat("Argument ", i + 1, " of ", name, " cannot be '", values[i],
                                "': ", status.message(), "."));
  }
  return packer.bytes();
}

}  // namespace warpline::cli
