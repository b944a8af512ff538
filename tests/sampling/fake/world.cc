#include "tests/sampling/fake/world.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdio>
#include <utility>

#include "tests/sampling/fake/call.h"
#include "tests/sampling/fake/queue.h"

namespace fake_cuda {

// Never destroyed, since tools call in while the process exits.
World& TheWorld() {
  static World* const world = [] {
    pthread_atfork([] { WorldMutex().lock(); }, [] { WorldMutex().unlock(); },
                   [] {
                     TheWorld().forked = TheWorld().initialized;
                     WorldMutex().unlock();
                   });
    return new World;
  }();
  return *world;
}

Thread& ThisThread() {
  static constinit thread_local Thread thread{};
  return thread;
}

std::mutex& WorldMutex() {
  static constinit std::mutex mutex;
  return mutex;
}

uint64_t Now() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

void Violate(Rule rule, std::string text) {
  std::fprintf(stderr, "fake CUDA: violation: %s\n", text.c_str());
  TheWorld().violations.push_back({rule, std::move(text)});
}

const char* Intern(std::string_view text) {
  static auto* const texts = new std::set<std::string>;
  return texts->emplace(text).first->c_str();
}

void Reset(const Machine& machine) {
  const std::lock_guard lock(WorldMutex());
  TheWorld() = {.machine = machine};
  ThisThread() = {};
}

std::string LibraryPath() {
  Dl_info info{};
  dladdr(&WorldMutex(), &info);
  return info.dli_fname;
}

void Define(const std::string& kernel, const Behaviour& behaviour) {
  const Access access;
  TheWorld().behaviours[kernel] = std::make_shared<Behaviour>(behaviour);
}

void Hold(const std::string& kernel) {
  const Access access;
  TheWorld().held.insert(kernel);
}

void Release(const std::string& kernel) {
  const Access access;
  TheWorld().held.erase(kernel);
  ReleaseWork();
}

void ReleaseAll() {
  const Access access;
  TheWorld().held.clear();
  ReleaseWork();
}

void ForbidInstrumentation(bool forbidden) {
  const Access access;
  TheWorld().instrumentation_forbidden = forbidden;
}

void Fail(const std::string& function, int result, uint64_t occurrence) {
  const Access access;
  Function& entry = TheWorld().functions[function];
  entry.failure = result;
  entry.failing_call = occurrence == 0 ? 0 : entry.calls + occurrence;
}

void FailNothing() {
  const Access access;
  for (auto& [name, entry] : TheWorld().functions) entry.failure = 0;
}

void Intercept(const std::string& function, std::function<void()> hook) {
  const Access access;
  TheWorld().functions[function].hook = std::move(hook);
}

std::vector<Violation> TakeViolations() {
  const Access access;
  return std::exchange(TheWorld().violations, {});
}

uint64_t Calls(const std::string& function) {
  const Access access;
  return TheWorld().functions[function].calls;
}

uint64_t Runs(const std::string& kernel) {
  const Access access;
  return TheWorld().runs[kernel];
}

Footprint CurrentFootprint() {
  const Access access;
  const World& world = TheWorld();
  Footprint footprint{
      .subscribed = world.subscriber.has_value(),
      .traced_kinds = static_cast<int>(world.trace.kinds.size()),
      .pm_objects = static_cast<int>(world.pm_samplers.size() + world.pm_hosts.size())};
  for (CUcontext context : world.contexts) {
    const ContextTools& tools = context->tools;
    footprint.traced_kinds += tools.records_functions ? 1 : 0;
    footprint.enabled_contexts += tools.sampler ? 1 : 0;
    footprint.sampling_contexts += tools.sampler && tools.sampler->running ? 1 : 0;
    footprint.counting_contexts += tools.counting ? 1 : 0;
  }
  // A tool that no longer hears of contexts being destroyed cannot safely free its events.
  if (world.detached_by_error) return footprint;
  for (CUcontext context : world.contexts) {
    for (const CUstream_st& stream : context->streams) footprint.streams += stream.is_tools ? 1 : 0;
  }
  for (const CUevent_st& event : world.events) {
    footprint.events += event.context_id != 0 && event.context_id == event.context->id ? 1 : 0;
  }
  return footprint;
}

uint64_t CubinCrc(std::string_view cubin) { return std::hash<std::string_view>()(cubin); }

bool InSubscriber() { return ThisThread().in_subscriber; }

}  // namespace fake_cuda
