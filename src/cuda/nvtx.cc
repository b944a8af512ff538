#include "cuda/nvtx.h"

#include <nvtx3/nvToolsExt.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>

#include "base/mutex.h"
#include "base/utf8.h"
#include "cuda/attach.h"

namespace warpline::cuda {
namespace {

constinit std::atomic<decltype(RangeListener::push)> on_push = nullptr;
constinit std::atomic<decltype(RangeListener::pop)> on_pop = nullptr;
constinit thread_local bool announcing = false;

// CUPTI's function for the call that `Hook` handles, if CUPTI listens too.
template <auto Hook>
constinit std::atomic<decltype(Hook)> cuptis = nullptr;

// A push or a pop returns what it would without warpline's listener.
template <auto Hook, typename... Arguments>
int PassOn(Arguments... arguments) {
  const auto next = cuptis<Hook>.load(std::memory_order_relaxed);
  return next != nullptr ? next(arguments...) : NVTX_NO_PUSH_POP_TRACKING;
}

// The texts of the handles that CUPTI has given out. Without CUPTI, a handle is its text's address.
struct RegisteredTexts {
  Mutex mutex;
  std::map<nvtxStringHandle_t, std::string> by_handle ABSL_GUARDED_BY(mutex);
};
constinit std::atomic<RegisteredTexts*> cupti_texts = nullptr;

std::string NarrowText(const char* text) { return text != nullptr ? text : ""; }

std::string NarrowText(const wchar_t* text) {
  std::string narrow;
  for (; text != nullptr && *text != 0; ++text) AppendUtf8(static_cast<char32_t>(*text), narrow);
  return narrow;
}

void NotePush(const void* domain, std::string_view name) {
  if (!announcing) on_push.load(std::memory_order_relaxed)(domain, name);
}

void NotePush(const void* domain, const char* name) {
  NotePush(domain, std::string_view(name != nullptr ? name : ""));
}

void NotePush(const void* domain, const wchar_t* name) { NotePush(domain, NarrowText(name)); }

void NotePush(const void* domain, nvtxStringHandle_t name) {
  RegisteredTexts* const texts = cupti_texts;
  if (texts == nullptr) return NotePush(domain, reinterpret_cast<const char*>(name));
  const MutexLock lock(texts->mutex);
  NotePush(domain, texts->by_handle[name]);
}

void NotePush(const void* domain, const nvtxEventAttributes_t* event) {
  switch (event != nullptr && event->size >= sizeof(*event) ? event->messageType : 0) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return NotePush(domain, event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return NotePush(domain, event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return NotePush(domain, event->message.registered);
    default:
      return NotePush(domain, "");
  }
}

template <typename Name>
int PushHook(Name name) {
  NotePush(nullptr, name);
  return PassOn<&PushHook<Name>>(name);
}

int DomainPushHook(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  NotePush(domain, event);
  return PassOn<&DomainPushHook>(domain, event);
}

int PopHook() {
  if (!announcing) on_pop.load(std::memory_order_relaxed)(nullptr);
  return PassOn<&PopHook>();
}

int DomainPopHook(nvtxDomainHandle_t domain) {
  on_pop.load(std::memory_order_relaxed)(domain);
  return PassOn<&DomainPopHook>(domain);
}

// NVTX has no call that ends the life of a registered text.
template <typename Char>
nvtxStringHandle_t RegisterHook(nvtxDomainHandle_t domain, const Char* text) {
  RegisteredTexts* const texts = cupti_texts;
  if (texts == nullptr)
    return reinterpret_cast<nvtxStringHandle_t>((new std::string(NarrowText(text)))->data());
  const auto next = cuptis<&RegisterHook<Char>>.load();
  nvtxStringHandle_t handle = next != nullptr ? next(domain, text) : nullptr;
  const MutexLock lock(texts->mutex);
  if (handle != nullptr) texts->by_handle[handle] = NarrowText(text);
  return handle;
}

// A program that gets a null domain takes it that no tool listens. Nobody looks behind the handle.
template <typename Char>
nvtxDomainHandle_t CreateDomainHook(const Char* name) {
  if (const auto next = cuptis<&CreateDomainHook<Char>>.load()) return next(name);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<nvtxDomainHandle_t>(std::hash<std::string>()(NarrowText(name)) | 1);
}

// One of NVTX's tables of functions, as it was before any tool changed it.
class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& exports, NvtxCallbackModule module) {
    if (exports.GetModuleFunctionTable(module, &table_, &size_) == 0) size_ = 0;
    for (unsigned id = 1; id < std::min<size_t>(size_, initial_.size()); ++id) {
      initial_[id] = table_[id] != nullptr ? *table_[id] : nullptr;
    }
  }

  template <auto Hook>
  void Install(unsigned id) const {
    if (id >= size_ || table_[id] == nullptr) return;
    if (*table_[id] != initial_[id]) cuptis<Hook> = reinterpret_cast<decltype(Hook)>(*table_[id]);
    *table_[id] = reinterpret_cast<NvtxFunctionPointer>(Hook);
  }

 private:
  NvtxFunctionTable table_ = nullptr;
  unsigned size_ = 0;
  std::array<NvtxFunctionPointer, 16> initial_{};
};

}  // namespace

bool ConnectNvtx(void* get_export_table, RangeListener listener, bool also_cupti) {
  const auto* const exports = static_cast<const NvtxExportTableCallbacks*>(
      reinterpret_cast<NvtxGetExportTableFunc_t>(get_export_table)(NVTX_ETID_CALLBACKS));
  if (exports == nullptr) return false;
  on_push = listener.push;
  on_pop = listener.pop;
  const FunctionTable core(*exports, NVTX_CB_MODULE_CORE);
  const FunctionTable domains(*exports, NVTX_CB_MODULE_CORE2);
  if (also_cupti) {
    static auto* const texts = new RegisteredTexts;
    cupti_texts = texts;
    ConnectNvtxToCupti(get_export_table);
  }
  core.Install<&PushHook<const nvtxEventAttributes_t*>>(NVTX_CBID_CORE_RangePushEx);
  core.Install<&PushHook<const char*>>(NVTX_CBID_CORE_RangePushA);
  core.Install<&PushHook<const wchar_t*>>(NVTX_CBID_CORE_RangePushW);
  core.Install<&PopHook>(NVTX_CBID_CORE_RangePop);
  domains.Install<&DomainPushHook>(NVTX_CBID_CORE2_DomainRangePushEx);
  domains.Install<&DomainPopHook>(NVTX_CBID_CORE2_DomainRangePop);
  domains.Install<&RegisterHook<char>>(NVTX_CBID_CORE2_DomainRegisterStringA);
  domains.Install<&RegisterHook<wchar_t>>(NVTX_CBID_CORE2_DomainRegisterStringW);
  domains.Install<&CreateDomainHook<char>>(NVTX_CBID_CORE2_DomainCreateA);
  domains.Install<&CreateDomainHook<wchar_t>>(NVTX_CBID_CORE2_DomainCreateW);
  return true;
}

void AnnounceRangePush(const std::string& name) {
  announcing = true;
  nvtxRangePushA(name.c_str());
  announcing = false;
}

void AnnounceRangePop() {
  announcing = true;
  nvtxRangePop();
  announcing = false;
}

}  // namespace warpline::cuda
