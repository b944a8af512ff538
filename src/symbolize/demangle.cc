#include "symbolize/demangle.h"

#include <csetjmp>
#include <memory>
#include <utility>

#include "re2/re2.h"

// Without this, libiberty declares a basename() that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace warpline::symbolize {
namespace {

// __cxa_demangle gives up at about 1,024 characters, which CUB and CUTLASS pass. libiberty is the
// same code, with the limits left to us.
std::optional<std::string> DemangleWith(std::string_view mangled, int options) {
  if (!mangled.starts_with("_Z") || mangled.size() > kMaxMangledBytes) return std::nullopt;
  struct Output {
    std::string text;
    std::jmp_buf too_long;
  };
  // Back-references let a short name spell terabytes. The demangler cannot be told to stop, but it
  // keeps all its state on the stack.
  const auto append = [](const char* piece, size_t size, void* opaque) {
    auto* output = static_cast<Output*>(opaque);
    if (output->text.size() + size > kMaxDemangledBytes) std::longjmp(output->too_long, 1);
    output->text.append(piece, size);
  };
  const std::string name(mangled);
  const auto output = std::make_unique<Output>();
  if (setjmp(output->too_long) != 0) return std::nullopt;
  if (!cplus_demangle_v3_callback(name.c_str(), options | DMGL_NO_RECURSE_LIMIT, append,
                                  output.get())) {
    return std::nullopt;
  }
  return std::move(output->text);
}

// With -rdc, nvcc puts `__nv_static_N__` and N characters before the name of a static function.
std::string_view WithoutStaticPrefix(std::string_view mangled) {
  static const RE2& prefix = *new RE2(R"(__nv_static_(\d{1,4})__)");
  re2::StringPiece rest(mangled.data(), mangled.size());
  size_t skip = 0;
  if (!mangled.starts_with("__nv_static_") || !RE2::Consume(&rest, prefix, &skip)) return mangled;
  const size_t start = mangled.find("_Z", mangled.size() - rest.size() + skip - 1);
  return start == std::string_view::npos ? mangled : mangled.substr(start);
}

}  // namespace

std::string Demangle(std::string_view mangled) {
  return DemangleWith(WithoutStaticPrefix(mangled), DMGL_ANSI | DMGL_PARAMS)
      .value_or(std::string(mangled));
}

std::optional<std::string> DemangleWithoutSignature(std::string_view mangled) {
  return DemangleWith(WithoutStaticPrefix(mangled), DMGL_ANSI);
}

}  // namespace warpline::symbolize
