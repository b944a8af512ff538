#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

class GraphTest : public SamplingTest {
 protected:
  void ExpectGraphSampledAfterARecording(const CollectOptions& first) {
    const App app;
    Start(first);
    Stop();
    CUgraphExec graph = app.Instantiate(app.Capture({"scale", "shift"}));
    app.Launch(graph);
    Start();
    app.Launch(graph);
    EXPECT_EQ(Stop().SamplesOf("scale"), kSamplesPerLaunch);
  }
};

CUgraphNode FirstNode(CUgraph graph) {
  CUgraphNode node = nullptr;
  size_t count = 1;
  Must(cuGraphGetNodes(graph, &node, &count));
  return node;
}

TEST_F(GraphTest, KernelsOfAGreenContextHaveItsSmsUnlessTheyAlsoRanOnAll) {
  Start();
  const App app;
  CUstream green = app.NewStream();
  fake_cuda::LimitSms(green, 16);
  app.Launch("shift");
  Must(cuStreamBeginCapture(green, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (const char* kernel : {"scale", "shift"}) app.Launch(kernel, {.stream = green});
  CUgraph graph = nullptr;
  Must(cuStreamEndCapture(green, &graph));
  app.Launch(app.Instantiate(graph));
  app.Launch("waiter", {.stream = green});
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale").sms, 16);
  EXPECT_EQ(collected.LaunchesOf("waiter").sms, 16);
  EXPECT_EQ(collected.LaunchesOf("shift").sms, UINT32_MAX);
}

TEST_F(GraphTest, TotalsEachNodeOfEachReplayAndNotTheCapture) {
  Start();
  const App app;
  app.Launch(app.Instantiate(app.Capture({"scale", "shift", "scale"}, 5)), {.times = 4});
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale"),
            (recording::Launches{.count = 8, .in_graphs = 8, .blocks = 40}));
  EXPECT_EQ(collected.LaunchesOf("shift").count, 4);
  EXPECT_EQ(collected.SamplesOf("scale"), 8 * kSamplesPerLaunch);
  EXPECT_TRUE(collected.cubins.contains(KeyOf("scale").cubin));
  EXPECT_THAT(collected.losses, IsEmpty());
}

TEST_F(GraphTest, SamplesAGraphThatRanBeforeTheStartAndAdmitsNotKnowingItsNodes) {
  const App app;
  CUgraphExec graph = app.Instantiate(app.Capture({"scale", "shift"}));
  app.Launch(graph);
  Start();
  app.Launch(graph, {.times = 3});
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("scale"), 3 * kSamplesPerLaunch);
  EXPECT_EQ(collected.Lost(recording::loss::kUnknownGraph), 3);
  EXPECT_TRUE(collected.cubins.contains(KeyOf("scale").cubin));
}

TEST_F(GraphTest, SamplesAGraphThatRanBetweenTwoRecordings) {
  ExpectGraphSampledAfterARecording({});
}

TEST_F(GraphTest, SamplesAGraphThatRanAfterARecordingWhoseTriggerNeverCame) {
  ExpectGraphSampledAfterARecording({.kernel = "never"});
}

TEST_F(GraphTest, KeepsTheCubinOfAGraphWhoseModuleIsUnloaded) {
  Start();
  const App app;
  app.Launch(app.Instantiate(app.Capture({"scale", "shift"})));
  Must(cuModuleUnload(app.module()));
  EXPECT_TRUE(Stop().cubins.contains(KeyOf("scale").cubin));
}

TEST_F(GraphTest, AScraperGetsOnlyCubinsWithLines) {
  for (const bool in_graph : {false, true}) {
    for (const std::string& cubin : {fake_cuda::CubinWithLines(), fake_cuda::CubinWithoutLines()}) {
      BeginAnew();
      ASSERT_FALSE(TryToStart({.options = {.count = Count::kNone}, .for_scraper = true}));
      const App app(0, cubin);
      in_graph ? app.Launch(app.Instantiate(app.Capture({"scale", "shift"}))) : app.Launch("scale");
      const Collected collected = Stop();
      EXPECT_EQ(collected.SamplesOf("scale"), kSamplesPerLaunch);
      EXPECT_EQ(collected.cubins.size(), cubin == fake_cuda::CubinWithLines() ? 1 : 0);
    }
  }
}

TEST_F(GraphTest, ListsTheKernelsOfChildGraphs) {
  Start();
  const App app;
  CUgraph parent = app.Capture({"scale"});
  CUgraphNode node = nullptr;
  Must(cuGraphAddChildGraphNode(&node, parent, nullptr, 0, app.Capture({"shift", "shift"})));
  app.Launch(app.Instantiate(parent));
  EXPECT_EQ(Stop().LaunchesOf("shift").count, 2);
}

TEST_F(GraphTest, FollowsEditsOfAnExecutableGraph) {
  Start();
  const App app;
  CUgraph source = app.Capture({"scale"});
  CUgraphExec graph = app.Instantiate(source);
  app.Launch(graph);

  CUgraphExecUpdateResultInfo info{};
  Must(cuGraphExecUpdate(graph, app.Capture({"shift"}, 10), &info));
  app.Launch(graph, {.times = 2});

  const CUDA_KERNEL_NODE_PARAMS launch{app.Function("waiter"), 100, 1, 1, 32, 1, 1};
  Must(cuGraphExecKernelNodeSetParams(graph, FirstNode(source), &launch));
  app.Launch(graph, {.times = 3});

  Must(cuGraphNodeSetEnabled(graph, FirstNode(source), 0));
  app.Launch(graph);
  Must(cuGraphNodeSetEnabled(graph, FirstNode(source), 1));
  app.Launch(graph);
  Must(cuGraphExecDestroy(graph));

  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale").blocks, 1);
  EXPECT_EQ(collected.LaunchesOf("shift").blocks, 20);
  EXPECT_EQ(collected.LaunchesOf("waiter").blocks, 400);
}

TEST_F(GraphTest, DoesNotTakeACapturedGraphLaunchForALaunch) {
  Start();
  const App app;
  CUgraphExec inner = app.Instantiate(app.Capture({"scale"}));
  CUstream stream = app.NewStream();
  CUgraph outer = nullptr;
  Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  app.Launch(inner, {.stream = stream});
  Must(cuStreamEndCapture(stream, &outer));
  app.Launch(app.Instantiate(outer), {.times = 2});
  EXPECT_EQ(Stop().LaunchesOf("scale").count, 2);
}

TEST_F(GraphTest, ForgetsACaptureWhoseStreamIsDestroyed) {
  Start();
  const App app;
  CUstream stream = app.NewStream();
  Must(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  Must(cuStreamDestroy(stream));
  app.Launch("scale", {.times = 3});
  EXPECT_TRUE(Stop().Counted("scale"));
}

TEST_F(GraphTest, AnEditOfOneNodeLeavesTheTotalsOfTheOthersRight) {
  Start();
  const App app;
  CUgraph source = app.Capture({"scale", "shift", "shift"});
  CUgraphExec graph = app.Instantiate(source);
  for (const unsigned blocks : {10, 100, 1000}) {
    app.Launch(graph, {.times = 2});
    const CUDA_KERNEL_NODE_PARAMS launch{app.Function("scale"), blocks, 1, 1, 32, 1, 1};
    Must(cuGraphExecKernelNodeSetParams(graph, FirstNode(source), &launch));
  }
  const Collected collected = Stop();
  EXPECT_EQ(collected.LaunchesOf("scale").blocks, 222);
  EXPECT_EQ(collected.LaunchesOf("shift").count, 12);
}

}  // namespace
}  // namespace warpline::sampling
