// libFuzzer's entry points. WARPLINE_FUZZ_TARGET in the environment names the target, and its seeds
// are written to the folder WARPLINE_FUZZ_CORPUS.

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "fuzz/targets.h"

namespace {

const warpline::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("WARPLINE_FUZZ_TARGET");
  for (const warpline::fuzz::Target& target : warpline::fuzz::Targets()) {
    if (name && target.name == name) chosen = &target;
  }
  if (!chosen) {
    std::cerr << "Set WARPLINE_FUZZ_TARGET to one of:";
    for (const auto& target : warpline::fuzz::Targets()) std::cerr << ' ' << target.name;
    std::cerr << '\n';
    std::exit(2);
  }
  if (const char* corpus = std::getenv("WARPLINE_FUZZ_CORPUS")) {
    int number = 0;
    for (const std::string& seed : chosen->seeds()) {
      std::ofstream(std::string(corpus) + "/seed-" + std::to_string(number++)) << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
