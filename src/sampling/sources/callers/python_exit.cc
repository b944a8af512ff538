#include "sampling/sources/callers/python_exit.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <type_traits>

#include "base/clock.h"

namespace warpline::sampling {
namespace {

// All of this is part of Python's stable ABI. A `void*` is an object.
struct ExitFunctions {
  int (*is_initialized)() = nullptr;
  int (*add_pending_call)(int (*)(void*), void*) = nullptr;
  void* (*import_module)(const char*, void* globals, void* locals, void* names,
                         int level) = nullptr;
  void* (*new_function)(const void* definition, void* self, void* module) = nullptr;
  void* (*call_method)(void*, const char* name, const char* format, ...) = nullptr;
  void* (*new_integer)(long) = nullptr;
  void (*release)(void*) = nullptr;
  void (*clear_error)() = nullptr;
};
constinit ExitFunctions exit_functions;

constinit std::atomic<int> frame_readers = 0;
constinit std::atomic<bool> python_exits = false;
constinit std::atomic<bool> handler_requested = false;

void* OnPythonExit(void* /*self*/, void* /*arguments*/) {
  python_exits = true;
  // A forked child may have inherited the count of a thread that it lacks.
  const Deadline deadline = After(std::chrono::milliseconds(500));
  while (frame_readers > 0 && Clock::now() < deadline) std::this_thread::yield();
  return exit_functions.new_integer(0);
}

// Python calls this on its main thread, with the GIL, and at the latest before its exit handlers.
int RegisterExitHandler(void* /*argument*/) {
  constexpr int kNoArguments = 4;
  static constexpr struct {
    const char* name;
    void* (*function)(void*, void*);
    int flags;
    const char* documentation;
  } kDefinition{"warpline_exit", &OnPythonExit, kNoArguments, nullptr};
  const ExitFunctions& python = exit_functions;
  // Unlike PyImport_ImportModule, this does not depend on the built-ins of the running frame.
  void* const module = python.import_module("atexit", nullptr, nullptr, nullptr, 0);
  void* const handler =
      module != nullptr ? python.new_function(&kDefinition, nullptr, nullptr) : nullptr;
  void* const result =
      handler != nullptr ? python.call_method(module, "register", "O", handler) : nullptr;
  if (result == nullptr) {
    python.clear_error();
    python_exits = true;
  }
  for (void* object : {result, handler, module}) python.release(object);
  return 0;
}

}  // namespace

bool PythonExitGuard::Prepare() {
  static const bool found = [] {
    const auto find = [](auto& function, const char* name) {
      function =
          reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(RTLD_DEFAULT, name));
      return function != nullptr;
    };
    ExitFunctions& python = exit_functions;
    return find(python.is_initialized, "Py_IsInitialized") &&
           find(python.add_pending_call, "Py_AddPendingCall") &&
           find(python.import_module, "PyImport_ImportModuleLevel") &&
           find(python.new_function, "PyCFunction_NewEx") &&
           find(python.call_method, "PyObject_CallMethod") &&
           find(python.new_integer, "PyLong_FromLong") && find(python.release, "Py_DecRef") &&
           find(python.clear_error, "PyErr_Clear");
  }();
  return found;
}

PythonExitGuard::PythonExitGuard() {
  // It is the main thread that ends Python, so its own frames are safe.
  static thread_local const bool is_main_thread = gettid() == getpid();
  counted_ = !is_main_thread;
  if (counted_) ++frame_readers;
  safe_ = (is_main_thread || !python_exits) && exit_functions.is_initialized() != 0;
  if (safe_ && counted_ && !handler_requested.load() && !handler_requested.exchange(true)) {
    safe_ = handler_requested = exit_functions.add_pending_call(&RegisterExitHandler, nullptr) == 0;
  }
}

PythonExitGuard::~PythonExitGuard() {
  if (counted_) --frame_readers;
}

}  // namespace warpline::sampling
