#include "report/json_writer.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "absl/strings/str_replace.h"

namespace warpline::report {

JsonWriter& JsonWriter::Key(std::string_view name) {
  Value(name);
  out_.put(':');
  needs_comma_ = false;
  after_key_ = true;
  return *this;
}

void JsonWriter::Null() { Token("null"); }

void JsonWriter::Value(std::string_view text) {
  std::string quoted = nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                                 nlohmann::json::error_handler_t::replace);
  if (target_ == Target::kPage) absl::StrReplaceAll({{"<", "\\u003c"}}, &quoted);
  Token(quoted);
}

void JsonWriter::Value(bool flag) { Token(flag ? "true" : "false"); }

void JsonWriter::Value(double number) { Token(nlohmann::json(number).dump()); }

void JsonWriter::Token(std::string_view token) {
  if (needs_comma_) out_.put(',');
  if (token == "{" && !after_key_ && depth_ > 0 && target_ == Target::kFile) {
    out_ << '\n' << std::string(depth_, ' ');
  }
  out_ << token;
  needs_comma_ = true;
  after_key_ = false;
}

void JsonWriter::Open(char bracket) {
  Token({&bracket, 1});
  ++depth_;
  needs_comma_ = false;
}

void JsonWriter::Close(char bracket) {
  out_.put(bracket);
  needs_comma_ = true;
  if (--depth_ == 0 && target_ == Target::kFile) out_.put('\n');
}

}  // namespace warpline::report
