// Writes JSON as it goes, so that a large profile needs no second copy in memory.
//
//   JsonWriter json(out);
//   json.Object([&] {
//     json.Field("name", name);
//     json.Key("lines").Array(lines, [&](const Line& line) { json.Value(line.function); });
//   });

#ifndef WARPLINE_REPORT_JSON_WRITER_H_
#define WARPLINE_REPORT_JSON_WRITER_H_

#include <concepts>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace warpline::report {

// The output is ASCII, which is safe on a terminal. Bytes that are not UTF-8 become U+FFFD.
class JsonWriter {
 public:
  enum class Target {
    kFile,  // Each object in an array starts a line.
    kPage,  // No "<" is written, so that the text cannot end a script element.
  };
  explicit JsonWriter(std::ostream& out, Target target = Target::kFile)
      : out_(out), target_(target) {}

  JsonWriter& Key(std::string_view name);

  void Null();
  void Value(std::string_view text);
  void Value(const char* text) { Value(std::string_view(text)); }
  void Value(bool flag);
  void Value(double number);  // Null unless it is finite.
  template <std::integral T>
  void Value(T number) {
    Token(std::to_string(number));
  }
  template <typename T>
  void Value(const std::optional<T>& value) {
    value ? Value(*value) : Null();
  }

  template <typename T>
  void Field(std::string_view name, const T& value) {
    Key(name).Value(value);
  }

  template <typename WriteFields>
  void Object(const WriteFields& write) {
    Open('{');
    write();
    Close('}');
  }

  // Null if `value` is empty.
  template <typename T, typename WriteFields>
  void Object(const std::optional<T>& value, const WriteFields& write) {
    value ? Object([&] { write(*value); }) : Null();
  }

  template <typename WriteValues>
  void Array(const WriteValues& write) {
    Open('[');
    write();
    Close(']');
  }

  template <typename Range, typename WriteOne>
  void Array(const Range& range, const WriteOne& write) {
    Array([&] {
      for (const auto& element : range) write(element);
    });
  }

  template <typename Range>
  void Values(const Range& range) {
    Array(range, [&](const auto& element) { Value(element); });
  }

  template <typename Range, typename WriteFields>
  void Objects(const Range& range, const WriteFields& write) {
    Array(range, [&](const auto& element) { Object([&] { write(element); }); });
  }

 private:
  void Token(std::string_view token);
  void Open(char bracket);
  void Close(char bracket);

  std::ostream& out_;
  const Target target_;
  size_t depth_ = 0;
  bool needs_comma_ = false;
  bool after_key_ = false;
};

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_JSON_WRITER_H_
