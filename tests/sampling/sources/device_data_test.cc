// Counts that depend on device memory, and the rules for reading it.
//
// A block of `scatter` loads 128 indices from 16 sectors. Its stores touch 128 sectors if the
// indices are spread, and 4 if they are all zero.

#include <cupti.h>

#include <atomic>
#include <random>
#include <thread>

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

using fake_cuda::BytesRead;

class DeviceDataTest : public SamplingTest {
 protected:
  static constexpr uint64_t kOutput = 0x7e00'0000'0000;
  static constexpr uint64_t kSpreadSectors = 16 + 128;
  // The indices of so many blocks are too many to be copied whole.
  static constexpr unsigned kManyBlocks = 20'000;

  static std::vector<int32_t> Spread(unsigned blocks = 1) {
    std::vector<int32_t> indices(size_t{128} * blocks);
    for (size_t i = 0; i < indices.size(); ++i) indices[i] = static_cast<int32_t>(8 * i + 8);
    return indices;
  }

  static void Scatter(const App& app, CUdeviceptr indices, fake_cuda::Launches launches = {}) {
    launches.arguments = {indices, kOutput};
    app.Launch("scatter", launches);
  }

  // A graph of `before` and then scatter.
  static CUgraphExec ScatterGraph(const App& app, CUdeviceptr indices,
                                  const std::function<void(CUstream)>& before) {
    CUstream stream = app.NewStream();
    Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    before(stream);
    Scatter(app, indices, {.stream = stream});
    CUgraph graph = nullptr;
    Must(cuStreamEndCapture(stream, &graph));
    return app.Instantiate(graph);
  }

  // The kernel's sectors, unless some of its counts are unknown.
  static std::optional<uint64_t> Sectors(const Collected& collected,
                                         const std::string& kernel = "scatter") {
    for (const auto& [function, unknown] : collected.CountsOf(kernel).unknown) {
      if (!unknown.empty()) return std::nullopt;
    }
    return collected.Total(kernel, recording::metric::kGlobalSectors);
  }

  // Runs `launch`, while emulation's first read of a page is kept waiting until `meanwhile` has
  // run.
  static void BeforeTheFirstPageIsRead(const std::function<void()>& launch,
                                       const std::function<void()>& meanwhile) {
    const auto done = std::make_shared<std::atomic<bool>>(false);
    fake_cuda::Intercept("cuMemcpyDtoHAsync", [done, program = std::this_thread::get_id()] {
      if (std::this_thread::get_id() != program) WaitUntil([&] { return done->load(); });
    });
    launch();
    meanwhile();
    *done = true;
  }
};

TEST_F(DeviceDataTest, ServesTheInputOfAKernelThatIsLaunchedOnceAndOverwritesIt) {
  Start();
  const App app;
  const CUdeviceptr indices = app.Upload(Spread());
  fake_cuda::Define("consume", {.writes = {{indices, std::vector<int32_t>(128)}}});
  app.Launch("consume", {.arguments = {indices, kOutput}});
  Must(cuMemFree(indices));
  const Collected collected = Stop();
  EXPECT_EQ(Sectors(collected, "consume"), kSpreadSectors + 16);
  EXPECT_TRUE(collected.CountsOf("consume").used_device_data);
}

TEST_F(DeviceDataTest, CopiesOnceAndAgainOnlyForAMuchLargerLaunch) {
  Start();
  const App app;
  const CUdeviceptr indices = app.Upload(Spread(8));
  for (const unsigned blocks : {2, 2, 1, 7, 8, 8}) {
    Scatter(app, indices, {.times = 20, .blocks = blocks});
    app.Synchronize();
    EXPECT_EQ(Calls("cuMemcpyDtoHAsync"), blocks < 8 ? 1 : 2);
  }
}

TEST_F(DeviceDataTest, SpendsTheCopyOnTheLaunchThatIsAskedFor) {
  Start({.count_launch = 2});
  const App app;
  Scatter(app, app.Upload(std::vector<int32_t>(128)));
  app.Synchronize();
  EXPECT_EQ(BytesRead(), 0);
  Scatter(app, app.Upload(Spread()));
  EXPECT_EQ(Sectors(Stop()), kSpreadSectors);
}

TEST_F(DeviceDataTest, ServesAVariable) {
  Start();
  const App app;
  CUdeviceptr table = 0;
  size_t bytes = 0;
  Must(cuModuleGetGlobal(&table, &bytes, app.module(), "table"));
  fake_cuda::Write(table, Spread());
  app.Launch("lookup");
  Must(cuModuleUnload(app.module()));
  EXPECT_EQ(Sectors(Stop(), "lookup"), kSpreadSectors);
}

TEST_F(DeviceDataTest, ServesAFirstLaunchOfCodeThatWasLoadedEarlierUnlessItWritesItsInput) {
  const App app;
  const CUdeviceptr indices = app.Upload(Spread());
  Start();
  Scatter(app, indices);
  app.Synchronize();
  app.Launch("consume", {.arguments = {indices, kOutput}});
  const Collected collected = Stop();
  EXPECT_EQ(Sectors(collected), kSpreadSectors);
  EXPECT_EQ(Sectors(collected, "consume"), std::nullopt);
}

TEST_F(DeviceDataTest, WaitsForALaunchIntoAnIdleStream) {
  Start();
  const App app;
  const CUdeviceptr indices = app.Upload(std::vector<int32_t>(128));
  fake_cuda::Define("shift", {.writes = {{indices, Spread()}}});
  fake_cuda::Hold("shift");
  app.Launch("shift", {.stream = app.NewStream(CU_STREAM_DEFAULT)});
  Scatter(app, indices, {.times = 3});
  EXPECT_EQ(BytesRead(), 0);
  WaitUntil([&] { return SoFar().Counted("scatter"); });
  EXPECT_EQ(Sectors(SoFar()), std::nullopt);
  fake_cuda::Release("shift");
  app.Synchronize();
  Scatter(app, indices);
  EXPECT_EQ(Sectors(Stop()), kSpreadSectors);
}

TEST_F(DeviceDataTest, PinsNoMemoryBesideARunningKernel) {
  Start();
  const App app;
  fake_cuda::Hold("shift");
  app.Launch("shift", {.stream = app.NewStream()});
  Scatter(app, app.Upload(Spread()));
  EXPECT_EQ(Calls("cuMemHostRegister"), 0);
}

TEST_F(DeviceDataTest, InsertsNothingBeforeADependentLaunchOrIntoACapture) {
  Start();
  const App app;
  std::array<uint64_t, 2> values{app.Upload(Spread()), kOutput};
  std::array<void*, 2> pointers{values.data(), values.data() + 1};
  CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1, 1, 1, 128, 1, 1, 0, nullptr, &overlap, 1};
  Must(cuLaunchKernelEx(&config, app.Function("scatter"), pointers.data(), nullptr));
  ScatterGraph(app, values[0], [](CUstream) {});
  EXPECT_EQ(Sectors(Stop()), std::nullopt);
  EXPECT_EQ(BytesRead() + Calls("cuEventRecord"), 0);
}

TEST_F(DeviceDataTest, ReadsPoolsAndAdjacentMappings) {
  const auto from_pool = [](size_t bytes) {
    CUdeviceptr address = 0;
    Must(cuMemAllocAsync(&address, bytes, nullptr));
    return address;
  };
  const auto mapped = [](size_t bytes) {
    CUdeviceptr address = 0;
    Must(cuMemAddressReserve(&address, bytes, 0, 0, 0));
    const CUmemAllocationProp properties{.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    for (const size_t offset : {size_t{0}, bytes / 2}) {
      CUmemGenericAllocationHandle handle = 0;
      Must(cuMemCreate(&handle, bytes / 2, &properties, 0));
      Must(cuMemMap(address + offset, bytes / 2, 0, handle, 0));
    }
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    Must(cuMemSetAccess(address, bytes, &access, 1));
    return address;
  };
  for (const auto allocate : {+from_pool, +mapped}) {
    Start();
    const App app;
    const CUdeviceptr indices = allocate(1024);
    fake_cuda::Write(indices, Spread(2));
    Scatter(app, indices, {.blocks = 2});
    EXPECT_EQ(Sectors(Stop()), 2 * kSpreadSectors);
  }
}

TEST_F(DeviceDataTest, LeavesAloneMemoryThatIsManagedDeadOrAnothers) {
  const std::function<void(const App&, CUdeviceptr&)> makers[] = {
      [](const App&, CUdeviceptr& at) { Must(cuMemAllocManaged(&at, 512, CU_MEM_ATTACH_GLOBAL)); },
      [](const App& app, CUdeviceptr& at) { Must(cuMemFree(at = app.Upload(Spread()))); },
      [](const App&, CUdeviceptr& at) { at = App(1).Upload(Spread()); },
      [](const App&, CUdeviceptr& at) {
        Must(cuIpcOpenMemHandle(&at, {}, 0));
        at += 4096;
      },
      [](const App&, CUdeviceptr& at) {
        Must(cuMemAllocAsync(&at, 512, nullptr));
        Must(cuMemFreeAsync(at, nullptr));
      },
      [](const App& app, CUdeviceptr& at) {
        ScatterGraph(app, 0, [&](CUstream stream) { Must(cuMemAllocAsync(&at, 512, stream)); });
      },
  };
  for (const auto& make : makers) {
    Start();
    const App app;
    CUdeviceptr indices = 0;
    make(app, indices);
    Scatter(app, indices);
    EXPECT_EQ(Sectors(Stop()), std::nullopt);
    EXPECT_EQ(BytesRead(), 0);
  }
}

TEST_F(DeviceDataTest, ReadsALargeBufferAfterTheLaunch) {
  Start();
  const App app;
  const CUdeviceptr indices = app.Upload(Spread(kManyBlocks));
  BeforeTheFirstPageIsRead([&] { Scatter(app, indices, {.blocks = kManyBlocks}); },
                           [] { EXPECT_LT(BytesRead(), 1 << 20); });
  WaitUntil([&] { return SoFar().Counted("scatter"); });
  EXPECT_EQ(Sectors(Stop()), kManyBlocks * kSpreadSectors);
}

TEST_F(DeviceDataTest, DistrustsALargeBufferThatHasChanged) {
  Start();
  const App app;
  const CUdeviceptr indices = app.Upload(Spread(kManyBlocks));
  BeforeTheFirstPageIsRead(
      [&] { Scatter(app, indices, {.blocks = kManyBlocks}); },
      [&] { fake_cuda::Write(indices, std::vector<int32_t>(size_t{128} * kManyBlocks)); });
  WaitUntil([&] { return SoFar().Counted("scatter"); });
  EXPECT_EQ(Sectors(Stop()), std::nullopt);
  EXPECT_GT(Calls("cuMemcpyDtoHAsync"), 1);
}

TEST_F(DeviceDataTest, NeverReadsALargeBufferAfterAKernelThatWritesIt) {
  Start();
  const App app;
  app.Launch("consume",
             {.blocks = kManyBlocks, .arguments = {app.Upload(Spread(kManyBlocks)), kOutput}});
  const uint64_t before = BytesRead();
  EXPECT_EQ(before, 8 << 20);
  EXPECT_TRUE(Stop().Counted("consume"));
  EXPECT_EQ(BytesRead(), before);
}

TEST_F(DeviceDataTest, AFreeOrAResetEndsTheReadsOfAPendingEmulation) {
  const std::function<void(CUdeviceptr)> enders[] = {
      [](CUdeviceptr indices) { Must(cuMemFree(indices)); },
      [](CUdeviceptr) { Must(cuDevicePrimaryCtxReset(0)); }};
  for (const auto& end : enders) {
    BeginAnew();
    Start();
    const App app;
    const CUdeviceptr indices = app.Upload(Spread(kManyBlocks));
    // The reads then outlast the free's patience.
    fake_cuda::Intercept("cuMemcpyDtoHAsync",
                         [] { std::this_thread::sleep_for(milliseconds(50)); });
    Scatter(app, indices, {.blocks = kManyBlocks});
    end(indices);
    const uint64_t before = BytesRead();
    EXPECT_TRUE(Stop().Counted("scatter"));
    EXPECT_EQ(BytesRead(), before);
  }
}

TEST_F(DeviceDataTest, NothingIsReadOnceCuptiHasDetached) {
  Start();
  const App app;
  const CUdeviceptr indices = app.Upload(Spread(kManyBlocks));
  BeforeTheFirstPageIsRead([&] { Scatter(app, indices, {.blocks = kManyBlocks}); },
                           [] {
                             WaitUntil([] { return Calls("cuMemcpyDtoHAsync") == 2; });
                             fake_cuda::Fail("cuptiGetVersion", CUPTI_ERROR_HARDWARE_BUSY, 1);
                             uint32_t version = 0;
                             cuptiGetVersion(&version);
                           });
  WaitUntil([&] { return SoFar().Counted("scatter"); });
  EXPECT_EQ(Calls("cuMemcpyDtoHAsync"), 2);
  // No real CUPTI detaches while it samples, so the collector is not held to its rules here.
  Stop();
  fake_cuda::TakeViolations();
}

TEST_F(DeviceDataTest, ALaunchGivesUpOnACopyThatIsLateAndAFreeWaitsForIt) {
  Start();
  const App app;
  const CUdeviceptr indices = app.Upload(Spread());
  fake_cuda::Hold(fake_cuda::kReads);
  Scatter(app, indices);
  Must(cuMemFree(app.Upload({1})));
  const uint64_t queries = Calls("cuEventQuery");
  std::thread releaser([&] {
    WaitUntil([&] { return Calls("cuEventQuery") > queries + 20; });
    fake_cuda::Release(fake_cuda::kReads);
  });
  Must(cuMemFree(indices));
  releaser.join();
  EXPECT_EQ(Sectors(Stop()), std::nullopt);
}

TEST_F(DeviceDataTest, ServesAGraphsKernelIfItsInputHoldsStill) {
  Start();
  const App app;
  const CUdeviceptr other = app.Upload({0});
  app.Launch(ScatterGraph(app, app.Upload(Spread()),
                          [&](CUstream stream) { Must(cuMemsetD8Async(other, 0, 4, stream)); }));
  WaitUntil([&] { return SoFar().Counted("scatter"); });
  EXPECT_EQ(Sectors(Stop()), kSpreadSectors);
}

TEST_F(DeviceDataTest, DistrustsInputThatAGraphMayWrite) {
  const std::function<void(const App&, CUdeviceptr, CUstream)> writers[] = {
      [](const App&, CUdeviceptr to, CUstream in) { Must(cuMemsetD8Async(to + 64, 0, 4, in)); },
      [](const App&, CUdeviceptr to, CUstream in) { Must(cuMemcpyHtoDAsync(to, nullptr, 4, in)); },
      [](const App& app, CUdeviceptr to, CUstream in) {
        app.Launch("scale", {.stream = in, .arguments = {to}});
      },
      [](const App& app, CUdeviceptr, CUstream in) {
        app.Launch("not_in_the_cubin", {.stream = in});
      },
  };
  for (const auto& write : writers) {
    Start();
    const App app;
    const CUdeviceptr indices = app.Upload(Spread());
    app.Launch(ScatterGraph(app, indices, [&](CUstream stream) { write(app, indices, stream); }));
    EXPECT_EQ(Sectors(Stop()), std::nullopt);
    EXPECT_EQ(BytesRead(), 0);
  }
}

TEST_F(DeviceDataTest, DistrustsInputThatChangesAcrossAGraphsLaunch) {
  Start();
  const App app;
  const CUdeviceptr indices = app.Upload(Spread());
  fake_cuda::Define("scatter", {.writes = {{indices + 256, {0}}}});
  app.Launch(ScatterGraph(app, indices, [](CUstream) {}));
  WaitUntil([] { return Calls("cuMemcpyDtoHAsync") == 2; });
  EXPECT_EQ(Sectors(Stop()), std::nullopt);
}

TEST_F(DeviceDataTest, OurCopiesAndTheirCallsAreNotInTheTimeline) {
  Start({.collect = Collect::kTimeline});
  const App app;
  Scatter(app, app.Upload(Spread(kManyBlocks)), {.blocks = kManyBlocks});
  WaitUntil([&] { return SoFar().Counted("scatter"); });
  const Collected collected = Stop();
  EXPECT_GT(Calls("cuMemcpyDtoHAsync"), 1);
  std::set<std::string> names;
  for (const recording::Activity& activity : collected.process().activities) {
    EXPECT_NE(activity.kind, recording::Activity::Kind::kCopy);
    if (activity.name != 0) names.insert(collected.process().names.at(activity.name));
  }
  EXPECT_THAT(names, testing::Contains("copying a kernel's input"));
  EXPECT_THAT(names, testing::Each(testing::Not(testing::ContainsRegex("Memcpy|Event"))));
}

TEST_F(DeviceDataTest, ThreadsAllocateLaunchCaptureAndFreeUnharmed) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 4;
  Start();
  const App first;
  first.Launch("consume", {.arguments = {first.Upload(Spread()), kOutput}});  // Pins the memory.
  const std::vector<int32_t> indices = Spread(kManyBlocks);
  fake_cuda::Intercept("cuMemFree", [] { std::this_thread::sleep_for(milliseconds(1)); });
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      std::minstd_rand random(thread + 1);
      for (int round = 0; round < kRounds; ++round) {
        // Each cubin makes a kernel of its own, which gets a copy of its own.
        std::string cubin = fake_cuda::CubinWithLines();
        cubin[15] = static_cast<char>(1 + thread * kRounds + round);  // The ELF header's padding.
        const App app(0, cubin);
        const CUdeviceptr buffer = app.Upload(indices);
        Scatter(app, buffer, {.blocks = kManyBlocks, .stream = app.NewStream()});
        app.Launch(ScatterGraph(app, buffer, [](CUstream) {}), {.stream = app.NewStream()});
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
        Must(cuMemFree(buffer));
      }
    });
  }
  threads.clear();
  const Collected collected = Stop();
  EXPECT_EQ(Runs("scatter"), 2 * kThreads * kRounds);
  EXPECT_GT(Calls("cuMemcpy2DAsync"), 0);
  EXPECT_TRUE(collected.Counted("scatter"));
}

}  // namespace
}  // namespace warpline::sampling
