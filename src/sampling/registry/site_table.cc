#include "sampling/registry/site_table.h"

#include <algorithm>

#include "re2/re2.h"
#include "recording/host_stacks.h"

namespace warpline::sampling {
namespace {

// At these limits the table takes about 50 MB.
constexpr size_t kMaxStacks = 400'000;
constexpr size_t kMaxSites = 100'000;
constexpr size_t kMaxNodes = 500'000;
constexpr size_t kMaxRangeStacks = 50'000;
constexpr size_t kMaxRangeNames = 20'000;
constexpr uint32_t kMaxNamesOfAPattern = 100;

}  // namespace

recording::StackId SiteTable::Push(recording::StackId outer, const recording::HostFrame& frame) {
  const recording::HostStack stack{outer, recording::IdOf(frame)};
  const recording::StackId id = recording::IdOf(stack);
  if (stacks_.contains(id)) return id;
  if (stacks_.size() == kMaxStacks) {
    past_limit_ = true;
    return recording::kEmptyStack;
  }
  stacks_.insert(id);
  new_stacks_.host_stacks.emplace(id, stack);
  if (frames_.insert(stack.frame).second) new_stacks_.host_frames.emplace(stack.frame, frame);
  return id;
}

recording::StackId SiteTable::AddStack(std::span<const recording::HostFrame> frames) {
  recording::StackId stack = recording::kEmptyStack;
  const MutexLock lock(mutex_);
  for (const recording::HostFrame& frame : frames) {
    stack = Push(stack, frame);
    if (stack == recording::kEmptyStack) break;
  }
  return stack;
}

std::string SiteTable::KeptName(const std::string& name) {
  if (range_names_.contains(name)) return name;
  static const RE2& number = *new RE2("[0-9]+", RE2::Latin1);
  std::string pattern = name;
  RE2::GlobalReplace(&pattern, number, "#");
  const auto known = names_by_pattern_.find(pattern);
  if (known != names_by_pattern_.end() && known->second == kMaxNamesOfAPattern) return pattern;
  if (range_names_.size() == kMaxRangeNames) return "(other ranges)";
  ++names_by_pattern_[pattern];
  range_names_.insert(name);
  return name;
}

recording::StackId SiteTable::PushRanges(std::vector<std::string> names) {
  recording::StackId stack = recording::kEmptyStack;
  for (const std::string& name : names) {
    stack = Push(stack, {.kind = recording::HostFrame::Kind::kRange, .function = name});
    if (stack == recording::kEmptyStack) return stack;
  }
  if (ranges_.size() < kMaxRangeStacks) ranges_.insert({stack, std::move(names)});
  if (ranges_.contains(stack)) return stack;
  past_limit_ = true;
  return recording::kEmptyStack;
}

recording::StackId SiteTable::AddRanges(std::span<const std::string> names) {
  std::vector<std::string> kept;
  const MutexLock lock(mutex_);
  for (const std::string& name : names) kept.push_back(KeptName(name));
  return PushRanges(std::move(kept));
}

recording::StackId SiteTable::NestRanges(recording::StackId outer, recording::StackId inner) {
  if (outer == recording::kEmptyStack) return inner;
  if (inner == recording::kEmptyStack) return outer;
  const MutexLock lock(mutex_);
  std::vector<std::string> names = ranges_[outer];
  const std::vector<std::string>& more = ranges_[inner];
  names.insert(names.end(), std::ranges::mismatch(names, more).in2, more.end());
  return PushRanges(std::move(names));
}

Site* SiteTable::Get(const Kernel& kernel, const recording::Shape& shape,
                     recording::Caller caller) {
  if (caller == recording::Caller{}) return nullptr;
  const ShapeKey shape_key{&kernel, shape.grid, shape.block, shape.dynamic_shared_bytes};
  const SiteKey key{shape_key, caller.stack, caller.ranges};
  const MutexLock lock(mutex_);
  if (const auto known = sites_.find(key); known != sites_.end()) return &known->second;
  if (sites_.size() == kMaxSites) {
    past_limit_ = true;
    return nullptr;
  }
  std::atomic<uint32_t>& sites_of_shape = sites_of_shape_[shape_key];
  ++sites_of_shape;
  return &sites_.try_emplace(key, sites_of_shape).first->second;
}

void SiteTable::NoteNode(CUgraphNode node, const KernelTable::Name* name,
                         recording::Caller caller) {
  const MutexLock lock(mutex_);
  // The destruction of nodes is not watched, but by now nearly all are gone or instantiated.
  if (nodes_.size() == kMaxNodes) nodes_.clear();
  nodes_[node] = {name, caller};
}

recording::Caller SiteTable::CallerOfNode(CUgraphNode node, const Kernel& kernel,
                                          recording::Caller otherwise) {
  const MutexLock lock(mutex_);
  const auto known = nodes_.find(node);
  if (known == nodes_.end()) return otherwise;
  const auto& [name, caller] = known->second;
  return name == nullptr || name->mangled == kernel.key.name ? caller : otherwise;
}

void SiteTable::Take(recording::Recording& facts) {
  std::vector<std::pair<SiteKey, recording::SiteLaunches>> changed;
  MutexLock lock(mutex_);
  facts.host_frames.merge(new_stacks_.host_frames);
  facts.host_stacks.merge(new_stacks_.host_stacks);
  for (auto& [key, site] : sites_) {
    const recording::SiteLaunches added = site.Take();
    if (added != recording::SiteLaunches{}) changed.emplace_back(key, added);
  }
  const bool past_limit = std::exchange(past_limit_, false);
  lock.Unlock();

  recording::Process& process = facts.processes.begin()->second;
  for (const auto& [key, added] : changed) {
    const auto& [shape_key, stack, ranges] = key;
    const auto& [kernel, grid, block, shared_bytes] = shape_key;
    process.gpus[kernel->gpu].sites[{kernel->key, {grid, block, shared_bytes}, {stack, ranges}}] =
        added;
  }
  if (past_limit) {
    facts.problems.insert({"callers_incomplete",
                           "The program launches from too many different stacks and ranges, so "
                           "some launches lack their caller or their range. --kernel or --launches "
                           "narrows what is collected."});
  }
}

}  // namespace warpline::sampling
