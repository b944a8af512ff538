// The secret that a client of `warpline serve` must show.

#ifndef WARPLINE_CLI_SERVE_TOKEN_H_
#define WARPLINE_CLI_SERVE_TOKEN_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace warpline::cli {

inline constexpr char kTokenVariable[] = "WARPLINE_TOKEN";

class Token {
 public:
  // Takes it from the file if one is named, or else from kTokenVariable, or else makes one up.
  static absl::StatusOr<Token> Find(const std::string& file);

  const std::string& text() const { return text_; }
  bool is_made_up() const { return is_made_up_; }

  // Whether an Authorization header has it, as a bearer token or as the password of any user.
  bool IsIn(const std::string& authorization) const;

 private:
  Token(std::string text, bool is_made_up) : text_(std::move(text)), is_made_up_(is_made_up) {}

  std::string text_;
  bool is_made_up_;
};

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_SERVE_TOKEN_H_
