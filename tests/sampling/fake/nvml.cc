// A libnvidia-ml.so.1 whose GPUs are all throttled to 1,500 MHz.

// NOLINTBEGIN(readability-identifier-naming): NVML's names.
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* /*bus*/, void** /*gpu*/) { return 0; }

int nvmlDeviceGetClockInfo(void* /*gpu*/, int /*clock*/, unsigned* mhz) {
  *mhz = 1500;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
