#include "tests/emulate/harness.h"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include "tests/symbolize/cubins.h"

namespace warpline::emulate {
namespace {

std::string MarkOfLine(const std::string& path, uint32_t number) {
  static std::map<std::string, std::vector<std::string>> files;
  const auto [file, is_new] = files.try_emplace(path);
  std::ifstream text(is_new ? path : "");
  for (std::string line; std::getline(text, line);) {
    const size_t at = line.find("// @");
    file->second.push_back(at == std::string::npos ? "" : line.substr(at + 4));
  }
  return number - 1 < file->second.size() ? file->second[number - 1] : "";
}

template <typename ByFunction>
auto Entry(const ByFunction& by_function, const recording::FunctionKey& key, uint32_t pc)
    -> std::optional<typename ByFunction::mapped_type::mapped_type> {
  const auto function = by_function.find(key);
  if (function == by_function.end() || !function->second.contains(pc)) return std::nullopt;
  return function->second.at(pc);
}

}  // namespace

std::span<const uint8_t> FakeDevice::At(uint64_t address) {
  const auto after = buffers_.upper_bound(address);
  if (after == buffers_.begin()) return {};
  const auto& [begin, bytes] = *std::prev(after);
  return std::span(bytes).subspan(std::min<uint64_t>(address - begin, bytes.size()));
}

EmulationTest::EmulationTest()
    : bytes_(symbolize::CubinImage(GetParam())), cubin_(symbolize::OpenImage(bytes_)) {}

void EmulationTest::Load(const std::string& kernel) {
  auto image = symbolize::ReadKernelImage(bytes_, kernel);
  if (!image.ok()) throw std::runtime_error(image.status().ToString());
  image_ = *std::move(image);
}

void EmulationTest::Append(std::string& arguments, size_t index, const void* value,
                           size_t bytes) const {
  const symbolize::Parameter& parameter = image_.parameters.at(index);
  EXPECT_EQ(parameter.bytes, bytes) << "argument " << index;
  arguments.resize(parameter.offset);
  arguments.append(static_cast<const char*>(value), bytes);
}

void EmulationTest::RunLaunches(const recording::Shape& shape,
                                const std::vector<Launch>& launches) {
  auto counts = Emulate(image_, 1, shape, launches);
  if (!counts.ok()) throw std::runtime_error(counts.status().ToString());
  counts_ = *std::move(counts);
}

std::vector<std::string> EmulationTest::MarksAt(const std::string& function, uint32_t pc) const {
  std::vector<std::string> marks;
  for (const symbolize::Frame& frame : cubin_->Frames(*cubin_->FindFunction(function), pc)) {
    std::string mark = MarkOfLine(cubin_->files()[frame.file].path, frame.line);
    if (!mark.empty()) marks.push_back(std::move(mark));
  }
  return marks;
}

Sums EmulationTest::At(const std::string& mark, const std::string& opcode) const {
  Sums sums;
  for (const std::string& metric : counts_.metrics) sums.of[metric] = 0;
  size_t found = 0;
  for (const symbolize::KernelImage::Code& function : image_.functions) {
    const recording::FunctionKey key{1, function.name};
    const auto code = cubin_->Decode(*cubin_->FindFunction(function.name));
    for (uint32_t pc = 0; pc < function.bytes.size(); pc += symbolize::kInstructionBytes) {
      if (!code->instructions()[pc / symbolize::kInstructionBytes].opcode.starts_with(opcode) ||
          (!mark.empty() && std::ranges::count(MarksAt(function.name, pc), mark) == 0)) {
        continue;
      }
      ++found;
      if (!sums.unknown) sums.unknown = Entry(counts_.unknown, key, pc);
      if (!sums.pattern) sums.pattern = Entry(counts_.patterns, key, pc);
      if (!counts_.functions.contains(key)) continue;
      for (const auto& [metric, by_pc] : counts_.functions.at(key)) {
        if (by_pc.contains(pc)) sums.of[metric] += static_cast<double>(by_pc.at(pc));
      }
    }
  }
  EXPECT_GT(found, 0) << "No instruction " << opcode << " is at @" << mark;
  return sums;
}

std::string EmulationTest::MarkOf(const recording::UnknownCounts& unknown) const {
  const std::string& function =
      unknown.origin_function.empty() ? image_.functions[0].name : unknown.origin_function;
  const std::vector<std::string> marks = MarksAt(function, unknown.origin_pc);
  return marks.empty() ? "" : marks.back();
}

}  // namespace warpline::emulate
