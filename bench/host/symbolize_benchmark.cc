// Reads the cubin that WARPLINE_CUBIN names. bench/host/symbolize-vs-nvdisasm makes one.

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "symbolize/cubin.h"
#include "symbolize/names.h"

namespace warpline::symbolize {
namespace {

// Times opening the cubin and then `use(cubin)`, which returns how many items it handled.
template <typename Use>
void TimeOpenAnd(benchmark::State& state, Use use) {
  const char* path = std::getenv("WARPLINE_CUBIN");
  std::ostringstream bytes;
  if (path) bytes << std::ifstream(path).rdbuf();
  const std::string image = bytes.str();
  if (const auto cubin = Cubin::Open(image); !cubin.ok() || (*cubin)->functions().empty()) {
    return state.SkipWithError("WARPLINE_CUBIN must name a cubin with code");
  }
  int64_t items = 0;
  while (state.KeepRunning()) items += use(**Cubin::Open(image));
  state.SetItemsProcessed(items);
}

void SymbolizeEveryInstruction(benchmark::State& state) {
  TimeOpenAnd(state, [](const Cubin& cubin) {
    size_t instructions = 0;
    for (const Function& function : cubin.functions()) {
      for (uint32_t pc = 0; pc < function.code.size(); pc += kInstructionBytes, ++instructions) {
        benchmark::DoNotOptimize(cubin.Frames(function, pc));
      }
    }
    return instructions;
  });
}
BENCHMARK(SymbolizeEveryInstruction)->Unit(benchmark::kMillisecond);

void SymbolizeDecodeOneFunction(benchmark::State& state) {
  TimeOpenAnd(state, [](const Cubin& cubin) {
    benchmark::DoNotOptimize(cubin.Decode(cubin.functions().front()));
    return 1;
  });
}
BENCHMARK(SymbolizeDecodeOneFunction)->Unit(benchmark::kMillisecond);

void SymbolizeEveryProducer(benchmark::State& state) {
  TimeOpenAnd(state, [](const Cubin& cubin) {
    size_t instructions = 0;
    for (const Function& function : cubin.functions()) {
      const auto code = cubin.Decode(function);
      for (uint32_t pc = 0; code && pc < function.code.size(); pc += kInstructionBytes) {
        benchmark::DoNotOptimize(code->Producers(pc));
        ++instructions;
      }
    }
    return instructions;
  });
}
BENCHMARK(SymbolizeEveryProducer)->Unit(benchmark::kMillisecond);

void SymbolizeShortNames(benchmark::State& state) {
  TimeOpenAnd(state, [](const Cubin& cubin) {
    std::vector<std::string> names;
    for (const Function& function : cubin.functions()) names.push_back(function.name);
    return DistinctShortNames(names).size();
  });
}
BENCHMARK(SymbolizeShortNames)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace warpline::symbolize
