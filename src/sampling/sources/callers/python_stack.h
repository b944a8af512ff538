#ifndef WARPLINE_SAMPLING_SOURCES_CALLERS_PYTHON_STACK_H_
#define WARPLINE_SAMPLING_SOURCES_CALLERS_PYTHON_STACK_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "recording/recording.h"

namespace warpline::sampling {

// Where one version of CPython keeps what is read of it.
struct PythonLayout;

// The layout for what Py_GetVersion returns and the size of a code object, or null if it is
// unknown.
const PythonLayout* FindPythonLayout(std::string_view version, int64_t code_bytes);

// Reads the calling thread's Python frames, without the GIL. That is safe because only a thread
// itself changes its frames, they keep their code alive, and the names in code never change. It
// writes nothing, not even a reference count. Safe for any thread.
class PythonStack {
 public:
  // Looks for an interpreter in the process, which may wait for the loader.
  PythonStack();

  // An address in the interpreter's code, or null if the process has none.
  const void* interpreter() const { return interpreter_; }
  // The version of an interpreter whose frames cannot be read. Otherwise it is empty.
  const std::string& unknown_version() const { return unknown_version_; }

  // A hash of the frames, which is 0 if there are none.
  uint64_t Fingerprint() const;
  // Outermost first. Slow.
  std::vector<recording::HostFrame> Frames() const;

 private:
  // Calls `visit(code, offset)` for each frame, innermost first.
  template <typename Visit>
  void ForEachFrame(Visit visit) const;

  const void* interpreter_ = nullptr;
  std::string unknown_version_;
  const PythonLayout* layout_ = nullptr;  // Null if frames are not read.
  const void* code_type_ = nullptr;
  const char* (*thread_state_)() = nullptr;
  int (*line_of_)(const char* code, int offset) = nullptr;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_CALLERS_PYTHON_STACK_H_
