// The driver's calls for modules, libraries and their functions.

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "tests/sampling/fake/queue.h"

namespace fake_cuda {
namespace {

// The driver keeps a copy of each image in the host's heap.
std::string CopyImage(const void* image) {
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof(header));
  return {static_cast<const char*>(image),
          std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                   header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr))};
}

CUmodule AddModule(CUcontext context, const std::string& image) {
  World& world = TheWorld();
  ContextTools& tools = context->tools;
  if (tools.records_functions) tools.listed_cubins[CubinCrc(image)] = tools.sampler.has_value();
  return &world.modules.emplace_back(CUmod_st{context, ++world.last_id, image, CubinCrc(image)});
}

// Takes the first free handle, so that a new function soon gets that of an unloaded one.
CUfunction HandleOf(const CUfunc_st& wanted) {
  auto& handles = TheWorld().handles;
  CUfunction free = nullptr;
  for (CUfunc_st& handle : handles) {
    if (handle.name == wanted.name && handle.module == wanted.module &&
        handle.library == wanted.library) {
      return &handle;
    }
    if (handle.name == nullptr && free == nullptr) free = &handle;
  }
  return free != nullptr ? &(*free = wanted) : &handles.emplace_back(wanted);
}

void Unload(CUmodule module) {
  RaiseResource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, module->context, module);
  for (CUfunc_st& handle : TheWorld().handles) {
    if (handle.module == module) handle = {};
  }
  for (const auto& [name, address] : module->variables) TheWorld().allocations.erase(address);
  // So that nobody finds the image in freed memory.
  explicit_bzero(module->image.data(), module->image.size());
  TheWorld().modules.remove_if([&](const CUmod_st& other) { return &other == module; });
}

CUresult NameIf(bool right_kind, const char** name, CUfunction handle) {
  if (!right_kind) return CUDA_ERROR_INVALID_HANDLE;
  *name = handle->name;
  return CUDA_SUCCESS;
}

}  // namespace

CUfunction LoadedFunction(CUcontext context, CUfunction handle) {
  if (handle == nullptr || handle->name == nullptr) return nullptr;
  if (handle->library == nullptr) return handle;
  CUmodule& module = handle->library->modules[context->id];
  if (module == nullptr) {
    module = AddModule(context, handle->library->image);
    RaiseResource(CUPTI_CBID_RESOURCE_MODULE_LOADED, context, module);
  }
  return HandleOf({handle->name, module});
}

std::vector<size_t> ParameterSizes(std::string_view kernel) {
  if (kernel == "lookup" || kernel == "caller") return {8};
  if (kernel == "waiter" || kernel == "scatter" || kernel == "consume") return {8, 8};
  return {8, 4};
}

void UnloadModulesOf(CUcontext context) {
  std::vector<CUmodule> modules;
  for (CUmod_st& module : TheWorld().modules) {
    if (module.context == context) modules.push_back(&module);
  }
  std::for_each(modules.begin(), modules.end(), Unload);
}

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return DriverCall(__func__, Needs::kContext, {module, image}, [&](const Call& call) {
    *module = AddModule(call.context, CopyImage(image));
    RaiseResource(CUPTI_CBID_RESOURCE_MODULE_LOADED, call.context, *module);
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return DriverCall(__func__, Needs::kFree, {module}, [&](const Call& call) {
    WaitUntil(call, [&] { return !Busy(module->context); });
    Unload(module);
    return CUDA_SUCCESS;
  });
}

// Any name is found, whatever the image holds.
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return DriverCall(__func__, Needs::kContext, {function, module, name}, [&](const Call&) {
    *function = HandleOf({Intern(name), module});
    return CUDA_SUCCESS;
  });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* /*jit_options*/,
                           void** /*jit_values*/, unsigned /*jit_count*/,
                           CUlibraryOption* /*options*/, void** /*values*/, unsigned /*count*/) {
  return DriverCall(__func__, Needs::kNothing, {library, image}, [&](const Call&) {
    *library = &TheWorld().libraries.emplace_back(CUlib_st{CopyImage(image)});
    return CUDA_SUCCESS;
  });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return DriverCall(__func__, Needs::kNothing, {kernel, library, name}, [&](const Call&) {
    *kernel = reinterpret_cast<CUkernel>(HandleOf({Intern(name), nullptr, library}));
    return CUDA_SUCCESS;
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return DriverCall(__func__, Needs::kContext, {function, kernel}, [&](const Call& call) {
    auto* const handle = reinterpret_cast<CUfunction>(kernel);
    if (handle == nullptr || handle->library == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    *function = LoadedFunction(call.context, handle);
    return CUDA_SUCCESS;
  });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return DriverCall(__func__, Needs::kNothing, {name, kernel}, [&](const Call&) {
    auto* const handle = reinterpret_cast<CUfunction>(kernel);
    return NameIf(handle != nullptr && handle->library != nullptr, name, handle);
  });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return DriverCall(__func__, Needs::kNothing, {name, function}, [&](const Call&) {
    return NameIf(function != nullptr && function->module != nullptr, name, function);
  });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return DriverCall(__func__, Needs::kNothing, {module, function}, [&](const Call&) {
    *module = function->module;
    return *module != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  return DriverCall(__func__, Needs::kNothing, {function}, [&](const Call&) {
    if (function->module == nullptr) return CUDA_ERROR_INVALID_HANDLE;
    const std::vector<size_t> sizes = ParameterSizes(function->name);
    if (index >= sizes.size()) return CUDA_ERROR_INVALID_VALUE;
    *offset = 8 * index;
    *bytes = sizes[index];
    return CUDA_SUCCESS;
  });
}

// Any name is found, and has the size of `table` in kernels.cu.
CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return DriverCall(__func__, Needs::kContext, {address, bytes, module, name}, [&](const Call&) {
    *bytes = 512;
    CUdeviceptr& variable = module->variables[name];
    if (variable == 0) variable = Allocate(module->context, *bytes, Allocation::Kind::kVariable);
    *address = variable;
    return CUDA_SUCCESS;
  });
}

CUresult cuFuncLoad(CUfunction function) {
  return DriverCall(__func__, Needs::kContext, {function}, [&](const Call&) {
    return function->module != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

}  // extern "C"
}  // namespace fake_cuda
