#ifndef WARPLINE_BASE_UTF8_H_
#define WARPLINE_BASE_UTF8_H_

#include <array>
#include <cwchar>
#include <locale>
#include <string>

namespace warpline {

// Appends the UTF-8 of one code point, whatever the program's locale. An invalid one adds nothing.
inline void AppendUtf8(char32_t code_point, std::string& text) {
  std::array<char8_t, 4> bytes{};
  std::mbstate_t state{};
  const char32_t* read = nullptr;
  char8_t* written = bytes.data();
  std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic())
      .out(state, &code_point, &code_point + 1, read, bytes.begin(), bytes.end(), written);
  text.append(bytes.data(), written);
}

}  // namespace warpline

#endif  // WARPLINE_BASE_UTF8_H_
