// The least that any tool costs which sees launches through CUPTI: a callback that does nothing.
// The driver loads this library when CUDA_INJECTION64_PATH names it.

#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

namespace {

void Ignore(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
            const void* /*data*/) {}

// A floor that silently measured a native run would make every other figure look bad.
void Require(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  std::fprintf(stderr, "The floor could not subscribe: CUPTI error %d\n", result);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  CUpti_SubscriberHandle subscriber = nullptr;
  Require(cuptiSubscribe(&subscriber, Ignore, nullptr));
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx}) {
    Require(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
  }
  std::puts("floor=1");
  return 1;
}
