#include "tests/symbolize/cubins.h"

#include <cstdio>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "symbolize/names.h"

namespace warpline::symbolize {
namespace {

std::string Contents(const std::string& path) {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(path).rdbuf())) throw std::runtime_error("cannot read " + path);
  return bytes.str();
}

std::string MarkOf(const std::string& path, uint32_t line) {
  std::ifstream file(path);
  std::string text;
  for (uint32_t i = 0; i < line; ++i) std::getline(file, text);
  const size_t mark = text.find("// @");
  return mark == std::string::npos ? std::to_string(line) : text.substr(mark + 4);
}

}  // namespace

std::string CubinPath(const std::string& name) {
  return WARPLINE_BINARY_DIR "/tests/cubins/" + name + ".cubin";
}

std::string CubinImage(const std::string& name) { return Contents(CubinPath(name)); }

std::string KernelSource(const std::string& file) {
  return Contents(WARPLINE_SOURCE_DIR "/tests/symbolize/kernels/" + file);
}

std::unique_ptr<Cubin> OpenImage(std::string_view image) {
  auto cubin = Cubin::Open(image);
  if (!cubin.ok()) throw std::runtime_error(cubin.status().ToString());
  return *std::move(cubin);
}

const Function& FunctionNamed(const Cubin& cubin, std::string_view name) {
  const Function* function = cubin.FindFunction(name);
  if (!function) throw std::runtime_error("no function " + std::string(name));
  return *function;
}

std::vector<uint32_t> PcsOf(const Cubin& cubin, const Function& function, std::string_view opcode) {
  const auto code = cubin.Decode(function);
  std::vector<uint32_t> pcs;
  for (uint32_t pc = 0; pc < function.code.size(); pc += kInstructionBytes) {
    if (code->instructions()[pc / kInstructionBytes].opcode == opcode) pcs.push_back(pc);
  }
  return pcs;
}

std::string OutputOf(const std::string& program, const std::string& argument) {
  FILE* pipe = popen(("'" + program + "' '" + argument + "'").c_str(), "r");
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  if (pclose(pipe) != 0) throw std::runtime_error(program + " failed");
  return output;
}

std::string InnermostLine(const Cubin& cubin, const Function& function, uint32_t pc) {
  const std::vector<Frame> frames = cubin.Frames(function, pc);
  if (frames.empty()) return "";
  return cubin.files()[frames[0].file].path + ":" + std::to_string(frames[0].line);
}

std::vector<std::string> MarkedChain(const Cubin& cubin, const Function& function, uint32_t pc) {
  std::vector<std::string> chain;
  for (const Frame& frame : cubin.Frames(function, pc)) {
    chain.push_back(ShortName(frame.function) + "@" +
                    MarkOf(cubin.files()[frame.file].path, frame.line));
  }
  return chain;
}

}  // namespace warpline::symbolize
