#include "attribution/callers/frame_roles.h"

#include "attribution/source/user_code.h"
#include "re2/re2.h"

namespace warpline::attribution {
namespace {

template <typename... Parts>
bool HasMatch(std::string_view text, const LazyRE2& pattern, Parts*... parts) {
  return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), *pattern, parts...);
}

}  // namespace

bool IsInductorFile(std::string_view path) {
  static const LazyRE2 kGenerated = {R"(/[a-z2-7]{2}/c[a-z2-7]{51}\.py$)", RE2::Latin1};
  return HasMatch(path, kGenerated);
}

bool IsFrameworkFile(std::string_view path, std::string_view function) {
  static const LazyRE2 kFramework = {
      R"(/(site|dist)-packages/(torch|functorch|triton|cupy|cupyx|cupy_backends|numba|numba_cuda|cuda)"
      R"(|nvidia|nvtx|warp|jax|jaxlib|tensorflow|pycuda|warpline|IPython|ipykernel|tornado|traitlets)/)"
      R"(|/(warpline/_\w+|ipykernel_launcher)\.py$|^<frozen |^<eval_with_key>)",
      RE2::Latin1};
  static const LazyRE2 kOfPython = {R"(/lib(64)?/python3[.\dt]*/)", RE2::Latin1};
  if (HasMatch(path, kFramework) || IsInductorFile(path)) return true;
  if (path == "<string>") return function == "launcher";  // Inductor makes one for each kernel.
  if (path.find("-packages/") != std::string_view::npos) return false;
  return !IsUserCode(path) || HasMatch(path, kOfPython);
}

bool IsFrameworkObject(std::string_view path) {
  static const LazyRE2 kFramework = {
      R"(^/lib(64)?/|/ld-linux[^/]*$|/(__triton_launcher|cuda_utils|_ctypes)\.[^/]*$)"
      R"(|/lib(c|pthread|stdc\+\+|gomp|ffi|python[\d.]*|warpline|torch\w*|c10\w*|nccl|cudart|cupti)"
      R"(|cu(blas|dnn|fft|rand|solver|sparse|tensor)\w*)[-.][^/]*$)",
      RE2::Latin1};
  return IsFrameworkFile(path, "") || HasMatch(path, kFramework);
}

bool IsFrameworkFunction(std::string_view function) {
  static const LazyRE2 kFramework = {R"(^(std|thrust|cub|cuda|at|c10|torch|warpline)::|^_start$)",
                                     RE2::Latin1};
  return HasMatch(function, kFramework);
}

bool IsPrecompiledKernel(std::string_view name) {
  static const LazyRE2 kOfLibrary = {
      R"(^(void )?(at::|at_cuda_detail::|cublas|cudnn|cusparse|cufft|curand|nccl|cupy_|nvjet_|sm\d+_)"
      R"(|(volta|turing|ampere)_|gemmk1_kernel|gemv2[NT]_kernel|std::enable_if<.*internal::gemvx)"
      R"(|pytorch_flash::|fmha_))",
      RE2::Latin1};
  return HasMatch(name, kOfLibrary);
}

bool IsLaunchStub(std::string_view function) {
  static const LazyRE2 kStub = {
      R"(^(__wrapper)?__device_stub_|^(__)?cuda(Launch|Graph)[A-Z]|^libcudart_static_|^__cudart\d)",
      RE2::Latin1};
  return HasMatch(function, kStub);
}

std::string OperatorOf(std::string_view function) {
  static const LazyRE2 kEntry = {R"(^at::_ops::(\w+)::call$)", RE2::Latin1};
  // The name of the overload follows that of the operator. It is a type, or one of a few words.
  static const LazyRE2 kOverload = {
      R"((.)(_[A-Z]\w*|_(dim|dims|int|self|dtype|layout|device|other|stable|values|vec|correction)"
      R"(|grad_input|out|input|unary|default|tensor_out|from|start|start_step|step|names)"
      R"(|generator|scalar|[xn]_scalar|src|value|two|tensor_lr|padding|low))+$)",
      RE2::Latin1};
  std::string name;
  if (!HasMatch(function, kEntry, &name)) return "";
  RE2::Replace(&name, *kOverload, R"(\1)");
  return "aten::" + name;
}

std::string AutogradNodeOf(std::string_view function) {
  static const LazyRE2 kApply = {
      R"(^torch::autograd::(?:generated::)?(?:CppNode<(.+?) ?>|(\w+))::apply$)", RE2::Latin1};
  std::string custom;
  std::string built_in;
  return HasMatch(function, kApply, &custom, &built_in) ? custom + built_in : "";
}

}  // namespace warpline::attribution
