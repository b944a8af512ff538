#include "cli/serve/token.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/read_up_to.h"

namespace warpline::cli {
namespace {

constexpr size_t kLongestToken = 4096;

// Its time does not depend on how much of `guess` is right.
bool EqualsSecret(const std::string& guess, const std::string& secret) {
  size_t difference = guess.size() ^ secret.size();
  for (size_t i = 0; i < guess.size(); ++i)
    difference |= static_cast<unsigned char>(guess[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

}  // namespace

absl::StatusOr<Token> Token::Find(const std::string& file) {
  std::string given;
  if (!file.empty()) {
    std::ifstream stream(file, std::ios::binary);
    if (!stream) return absl::ErrnoToStatus(errno, "cannot read " + file);
    ReadUpTo(stream, 2 * kLongestToken, given);
  } else if (const char* const variable = std::getenv(kTokenVariable)) {
    given = variable;
  } else {
    std::string random(16, '\0');
    if (getentropy(random.data(), random.size()) != 0)
      return absl::ErrnoToStatus(errno, "cannot make up a token");
    return Token(absl::BytesToHexString(random), /*is_made_up=*/true);
  }
  const std::string text(absl::StripAsciiWhitespace(absl::StripPrefix(given, "\xef\xbb\xbf")));
  if (text.empty() || text.size() > kLongestToken ||
      !std::ranges::all_of(text, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(absl::StrCat(file.empty() ? kTokenVariable : file,
                                                   " must hold one token, of 1 to ", kLongestToken,
                                                   " ASCII characters without spaces."));
  }
  return Token(text, /*is_made_up=*/false);
}

bool Token::IsIn(const std::string& authorization) const {
  const std::pair<std::string, std::string> header =
      absl::StrSplit(authorization, ' ', absl::SkipEmpty());
  const auto& [scheme, credentials] = header;
  if (absl::EqualsIgnoreCase(scheme, "Bearer")) return EqualsSecret(credentials, text_);
  std::string user_and_password;
  return absl::EqualsIgnoreCase(scheme, "Basic") &&
         absl::Base64Unescape(credentials, &user_and_password) &&
         EqualsSecret(user_and_password.substr(user_and_password.find(':') + 1), text_);
}

}  // namespace warpline::cli
