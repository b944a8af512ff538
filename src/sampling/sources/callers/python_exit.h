#ifndef WARPLINE_SAMPLING_SOURCES_CALLERS_PYTHON_EXIT_H_
#define WARPLINE_SAMPLING_SOURCES_CALLERS_PYTHON_EXIT_H_

namespace warpline::sampling {

// When Python exits, it frees the frames of its daemon threads, even of one that is inside a CUDA
// call. This scope keeps that from happening while a thread reads its own frames. It works through
// a handler that the main thread registers with `atexit` when it next runs Python code.
class PythonExitGuard {
 public:
  // Looks up Python's functions, which may wait for the loader. Returns false if any is missing.
  static bool Prepare();

  PythonExitGuard();
  ~PythonExitGuard();
  PythonExitGuard(const PythonExitGuard&) = delete;
  PythonExitGuard& operator=(const PythonExitGuard&) = delete;

  // If false, Python is exiting, and the thread's frames must not be read.
  bool safe() const { return safe_; }

 private:
  bool counted_ = false;
  bool safe_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_CALLERS_PYTHON_EXIT_H_
