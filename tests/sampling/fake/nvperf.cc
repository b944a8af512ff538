// Stands in for the library that CUPTI loads. Its constructor calls the test, if that listens.

extern "C" __attribute__((weak, visibility("default"))) void OnFakeNvperfLoading();

namespace {

__attribute__((constructor)) void Construct() {
  if (&OnFakeNvperfLoading != nullptr) OnFakeNvperfLoading();
}

}  // namespace
