#include "symbolize/functor.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "re2/re2.h"

namespace warpline::symbolize {
namespace {

bool Matches(std::string_view word, const RE2& pattern) {
  return RE2::FullMatch(re2::StringPiece(word.data(), word.size()), pattern);
}

// PyTorch's and Thrust's wrappers, which many operations share.
bool IsAdapter(std::string_view word) {
  static const LazyRE2 kAdapters{
      R"(gpu_\w*kernel\w*|(AUnary|BUnary|Binary)Functor|ReduceOp|func_wrapper_t|operator)"
      R"(|(unary|binary)_transform_f\w*|op_wrapper_t)"};
  return Matches(word, *kAdapters);
}

bool NamesAnOperation(std::string_view word) {
  static const LazyRE2 kOperations{R"(\w*[Ff]unctor\w*|\w*[a-z]Ops|Reduction\w+Op)"};
  return Matches(word, *kOperations);
}

// For each bracket that opens, the position just past the one that closes it.
std::vector<size_t> BracketEnds(std::string_view text) {
  std::vector<size_t> ends(text.size() + 1, text.size());
  std::vector<size_t> open;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '<' || text[at] == '(') open.push_back(at);
    if ((text[at] == '>' || text[at] == ')') && !open.empty()) {
      ends[open.back()] = at + 1;
      open.pop_back();
    }
  }
  return ends;
}

}  // namespace

std::string_view FindFunctor(std::string_view arguments) {
  const std::vector<size_t> ends = BracketEnds(arguments);
  const auto past = [&](size_t at, char bracket) {
    return arguments.substr(at).starts_with(bracket) ? ends[at] : at;
  };
  const auto is_letter = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  for (size_t at = 0; at < arguments.size();) {
    if (!is_letter(arguments[at])) {
      // The types of a function's parameters say nothing of what it does.
      at = arguments[at] == '(' ? ends[at] : at + 1;
      continue;
    }
    const size_t begin = at;
    while (at < arguments.size() && is_letter(arguments[at])) ++at;
    const std::string_view word = arguments.substr(begin, at - begin);
    const size_t parameters = past(at, '<');
    const size_t end = past(parameters, '(');
    // Only a function has parameters and is then the scope of something, such as a lambda.
    const bool is_scope = end != parameters && (arguments.substr(end).starts_with("::") ||
                                                arguments.substr(end).starts_with(" const::"));
    if ((is_scope || NamesAnOperation(word)) && !IsAdapter(word)) return word;
  }
  return {};
}

}  // namespace warpline::symbolize
