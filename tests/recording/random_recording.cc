#include "tests/recording/random_recording.h"

#include <array>
#include <random>
#include <string>

namespace warpline::recording {
namespace {

// Fields are named one by one, not through the schema's lists, so that one missing there shows.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  Recording Make() {
    Recording r;
    for (int i = Some(); i > 0; --i) r.processes[Id()] = MakeProcess();
    for (int i = Some(); i > 0; --i) r.cubins[Id()] = Image();
    for (int i = 4 * Some(); i > 0; --i) {
      r.samples[{Function(), Id(), Below(2), 15 + Below(2)}][Text()][Pc()] = {Large(), Large()};
    }
    for (int i = 6 * Some(); i > 0; --i) {
      const CountedLaunch launch = MakeCounts();
      r.counts[{Function(), launch.source, launch.shape}] = launch;
    }
    for (int i = Some(); i > 0; --i) r.uncounted[Function()] = static_cast<Uncounted>(Below(14));
    for (int i = 3 * Some(); i > 0; --i) {
      r.counters[Function()] = {Large(), Large(), Large(), Maybe(),
                                Maybe(), Maybe(), Maybe(), Maybe()};
    }
    for (int i = Some(); i > 0; --i) r.sources[{Text(), Id(), 7, Id()}] = {Image(), Below(2) == 0};
    for (int i = Some(); i > 0; --i) r.cubin_notes[{Id(), Text()}] = Image();
    for (int i = Some(); i > 0; --i) r.losses[Text()] = Large();
    for (int i = Some(); i > 0; --i) r.problems.insert({Text(), Text()});
    for (int i = Some(); i > 0; --i) {
      r.host_frames[Id()] = {
          static_cast<HostFrame::Kind>(Below(5)), Text(), Text(), Word(), Large(), Text()};
    }
    for (int i = Some(); i > 0; --i) r.host_stacks[Id()] = {Id(), Id()};
    return r;
  }

 private:
  uint32_t Below(uint32_t limit) { return random_() % limit; }
  int Some() { return static_cast<int>(Below(5)); }
  uint32_t Word() { return static_cast<uint32_t>(random_()); }
  uint64_t Large() { return random_(); }
  std::optional<uint64_t> Maybe() { return Below(4) == 0 ? std::nullopt : std::optional(Large()); }
  double Real() { return Below(1 << 20) / 4.0; }  // Sums of these are exact.
  uint64_t Id() { return std::array<uint64_t, 3>{0, 5, ~uint64_t{1}}[Below(3)]; }
  uint32_t Pc() { return Below(2) == 0 ? 16 : 0xfffffff0; }
  std::string Text() {
    return std::array<std::string, 4>{"", "12", "'); DROP--\xff", {"é\0x", 4}}[Below(4)];
  }
  FunctionKey Function() { return {Id(), Text()}; }
  Shape MakeShape() { return {{Pc(), 2, 3}, {4, 5, 6}, Pc()}; }
  Durations MakeDurations() { return {Large(), Large(), Real()}; }

  // From empty, through hard to compress, to all alike.
  std::string Image() {
    const uint32_t alphabet = std::array<uint32_t, 3>{1, 4, 256}[Below(3)];
    std::string bytes(std::array<size_t, 3>{0, 40, 6000}[Below(3)], '\0');
    for (char& byte : bytes) byte = static_cast<char>(Below(alphabet));
    return bytes;
  }

  CountedLaunch MakeCounts() {
    CountedLaunch launch{MakeShape(), static_cast<CountSource>(Below(2)), Below(3), Below(2) == 0};
    for (int i = Some(); i > 0; --i) launch.metrics.insert(Text());
    for (int i = Some(); i > 0; --i) launch.functions[Function()][Text()][Pc()] = Large();
    for (int i = Some(); i > 0; --i) {
      launch.unknown[Function()][Pc()] = {static_cast<uint8_t>(Below(8)),
                                          static_cast<UnknownCounts::Cause>(Below(8)), Text(),
                                          Pc()};
    }
    for (int i = Some(); i > 0; --i) {
      AccessPattern& pattern = launch.patterns[Function()][Pc()];
      pattern = {Word(), std::nullopt, Word(), Word()};
      if (Below(2) == 0) pattern.stride = static_cast<int64_t>(Large());
    }
    return launch;
  }

  Gpu MakeGpu() {
    Gpu gpu{{Text(), Word(), Word(), Word(), Word(), Word(), Word(), Word(), Word(), Word(), Word(),
             Word(), Word()},
            Word(),
            Large(),
            Large(),
            Below(2) == 0};
    for (int i = Some(); i > 0; --i) gpu.busy[Function()] = {Large(), Large()};
    for (int i = 3 * Some(); i > 0; --i) {
      gpu.launches[Function()][MakeShape()] = {
          Large(), Large(), Large(),         Large(),         MakeDurations(), MakeDurations(),
          Real(),  Real(),  MakeDurations(), MakeDurations(), MakeDurations()};
    }
    for (int i = 3 * Some(); i > 0; --i) {
      gpu.sites[{Function(), MakeShape(), {Id(), Id()}}] = {Large(), Large(), Large(), Large()};
    }
    return gpu;
  }

  Process MakeProcess() {
    Process process{{Text(), Text(), Word(), std::nullopt, static_cast<Collect>(Below(5)), Word(),
                     Word(), Large(), Large(), Below(2) == 0},
                    Large(),
                    Large(),
                    Large()};
    if (Below(2) == 0) process.info.rank = Below(3);
    for (int i = Some(); i > 0; --i) process.gpus[Below(2)] = MakeGpu();
    for (int i = Some(); i > 0; --i) process.names[Pc()] = Text();
    for (int i = Some(); i > 0; --i) {
      process.activities.push_back({static_cast<Activity::Kind>(Below(11)),
                                    static_cast<uint8_t>(Word()), static_cast<uint16_t>(Word()),
                                    Word(), Large(), Large(), Word(), Word(), Word(), Word(),
                                    Large()});
    }
    return process;
  }

  std::mt19937_64 random_;
};

}  // namespace

Recording RandomRecording(uint64_t seed) { return Generator(seed).Make(); }

}  // namespace warpline::recording
