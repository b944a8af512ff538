// What a host frame is, judged by its path and name alone, so that every machine agrees.

#ifndef WARPLINE_ATTRIBUTION_CALLERS_FRAME_ROLES_H_
#define WARPLINE_ATTRIBUTION_CALLERS_FRAME_ROLES_H_

#include <string>
#include <string_view>

namespace warpline::attribution {

// Whether it is a Python file that torch.compile has generated.
bool IsInductorFile(std::string_view path);

// Whether a function in this source file is part of a framework, or of the language itself.
bool IsFrameworkFile(std::string_view path, std::string_view function);
// The same for a program or library.
bool IsFrameworkObject(std::string_view path);
// The same for a demangled name, which tells the templates that were compiled into a program.
bool IsFrameworkFunction(std::string_view function);

// Whether a demangled name is that of a kernel which a library brings already compiled.
bool IsPrecompiledKernel(std::string_view name);

// Whether a function is one of those that nvcc and the runtime put between a launch and the driver.
bool IsLaunchStub(std::string_view function);

// "aten::add" for the demangled name of PyTorch's entry to that operator. Otherwise it is empty.
std::string OperatorOf(std::string_view function);
// Likewise "MmBackward0" for the function that runs that node of a backward pass.
std::string AutogradNodeOf(std::string_view function);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_CALLERS_FRAME_ROLES_H_
