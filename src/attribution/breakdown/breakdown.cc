#include "attribution/breakdown/breakdown.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "attribution/breakdown/async_waits.h"
#include "attribution/breakdown/blame.h"
#include "attribution/breakdown/dependence.h"
#include "attribution/breakdown/patterns.h"
#include "attribution/breakdown/placement.h"
#include "attribution/breakdown/reuse.h"
#include "attribution/breakdown/roles.h"
#include "attribution/breakdown/sample_check.h"
#include "attribution/breakdown/section.h"
#include "attribution/gather/kernel_time.h"
#include "attribution/model/apportion.h"

namespace warpline::attribution {
namespace {

// The indices from 0 up to `count`, sorted by key(index). Equal ones keep their order.
template <typename Key>
std::vector<uint32_t> OrderBy(size_t count, Key key) {
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t a, uint32_t b) { return key(a) < key(b); });
  return order;
}

// For each index, its position in `order`.
std::vector<uint32_t> Positions(const std::vector<uint32_t>& order) {
  std::vector<uint32_t> positions(order.size());
  for (uint32_t i = 0; i < order.size(); ++i) positions[order[i]] = i;
  return positions;
}

// Joins the waits that have the same waiter, producer and reason, and puts each waiter's longest
// first.
std::vector<model::Wait> JoinAndRank(std::vector<model::Wait> waits) {
  const auto ends = [](const model::Wait& wait) {
    return std::tuple(wait.waiter, wait.producer, wait.reason);
  };
  std::ranges::sort(waits, {}, ends);
  std::vector<model::Wait> joined;
  for (const model::Wait& wait : waits) {
    if (!joined.empty() && ends(joined.back()) == ends(wait)) {
      joined.back().time_ns += wait.time_ns;
    } else {
      joined.push_back(wait);
    }
  }
  std::sort(joined.begin(), joined.end(), [](const model::Wait& a, const model::Wait& b) {
    return std::tie(a.waiter, b.time_ns, a.producer) < std::tie(b.waiter, a.time_ns, b.producer);
  });
  joined.shrink_to_fit();
  return joined;
}

void WithholdContradictedCounts(const KernelFacts& facts, double effective_sample_fraction,
                                Placement& placement) {
  const std::map<uint32_t, Contradiction> lines =
      ContradictedLines(placement.instructions(), facts, effective_sample_fraction);
  for (PlacedInstruction& instruction : placement.instructions()) {
    const auto found = lines.find(instruction.line);
    if (found == lines.end()) continue;
    std::optional<model::Dependence>& depends_on = placement.lines()[instruction.line].depends_on;
    if (found->second == Contradiction::kActiveThreads) {
      instruction.cost.counts.Forget(model::Needs::kPredicates);
      if (!depends_on) depends_on = model::ContradictedBySamples{};
      continue;
    }
    instruction.cost.counts = {};
    depends_on = model::ContradictedBySamples{};
    // Blame weighs producers by the section's rows, so those must lose the counts too.
    placement.sections()[instruction.section].MarkUnknown(
        instruction.pc, {.parts = recording::UnknownCounts::kExecutions});
  }
}

// Time is handed out line by line, so that each line too is within a nanosecond of its exact share.
void ShareTime(uint64_t time_ns, std::vector<PlacedInstruction>& instructions) {
  const std::vector<uint32_t> order =
      OrderBy(instructions.size(), [&](uint32_t i) { return instructions[i].line; });
  std::vector<uint64_t> weights;
  weights.reserve(order.size());
  for (const uint32_t i : order) weights.push_back(instructions[i].cost.samples);
  const std::vector<uint64_t> shares = model::Apportion(time_ns, weights);
  for (size_t i = 0; i < order.size(); ++i) {
    instructions[order[i]].cost.time = model::Time{shares[i], shares[i]};
  }
}

// Moves the lines into `kernel` in the order of their cost, and returns the new index of each.
std::vector<uint32_t> ListLines(Placement& placement, model::Kernel& kernel) {
  std::vector<model::Line>& lines = placement.lines();
  // Work is summed from the instructions, so that a line whose counts are partly unknown has some.
  std::vector<double> work(lines.size());
  if (kernel.cost.samples == 0) {
    for (const PlacedInstruction& instruction : placement.instructions()) {
      work[instruction.line] += instruction.cost.counts.Work();
    }
  }
  const std::vector<uint32_t> order = OrderBy(lines.size(), [&](uint32_t i) {
    const model::Time time = lines[i].cost.time.value_or(model::Time{});
    const Location location = lines[i].location.value_or(Location{});
    return std::tuple(~time.spent_ns, ~time.caused_ns, -work[i], location.file, location.line);
  });
  kernel.lines.reserve(order.size());
  for (const uint32_t i : order) kernel.lines.push_back(std::move(lines[i]));
  return Positions(order);
}

// Lists the nodes that lead to an instruction or to `whole_kernel`, and returns the index of each
// such node in Kernel::call_sites.
std::vector<uint32_t> ListCallSites(Placement& placement, std::optional<uint32_t> whole_kernel,
                                    model::Kernel& kernel) {
  const std::vector<CallTree::Node>& nodes = placement.tree().nodes();
  std::vector<bool> used(nodes.size());
  for (const PlacedInstruction& instruction : placement.instructions()) {
    used[instruction.node] = true;
  }
  if (whole_kernel) used[*whole_kernel] = true;
  for (size_t i = nodes.size(); i-- > 0;) {
    if (const std::optional<uint32_t> parent = nodes[i].parent; parent && used[i]) {
      used[*parent] = true;
    }
  }
  std::vector<uint32_t> index_of(nodes.size());
  kernel.call_sites.reserve(std::count(used.begin(), used.end(), true));
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!used[i]) continue;
    index_of[i] = kernel.call_sites.size();
    const std::optional<uint32_t> parent = nodes[i].parent;
    kernel.call_sites.push_back({parent ? std::optional(index_of[*parent]) : std::nullopt,
                                 *nodes[i].function, nodes[i].location});
  }
  if (whole_kernel) kernel.call_site_with_all_time = index_of[*whole_kernel];
  return index_of;
}

// Leaves out the sections that calls only pass through, and returns the index of each of the others
// in Kernel::functions.
std::vector<uint32_t> ListFunctions(std::span<const Section> sections, model::Kernel& kernel) {
  std::vector<uint32_t> index_of;
  for (const Section& section : sections) {
    index_of.push_back(kernel.functions.size());
    if (kernel.functions.empty() || !section.rows.empty()) {
      kernel.functions.push_back({section.key->name, section.key->cubin});
    }
  }
  return index_of;
}

// Where the sections, nodes and lines of a Placement are listed in its kernel.
struct KernelIndices {
  std::vector<uint32_t> function_of_section;
  std::vector<uint32_t> call_site_of_node;
  std::vector<uint32_t> line_of_line;
};

// Moves the instructions into `kernel` in the order of the code, and returns the new index of each.
std::vector<uint32_t> ListInstructions(Placement& placement, const KernelIndices& indices,
                                       Symbols& symbols, model::Kernel& kernel) {
  std::vector<PlacedInstruction>& all = placement.instructions();
  const std::vector<uint32_t> order =
      OrderBy(all.size(), [&](uint32_t i) { return std::pair(all[i].section, all[i].pc); });
  kernel.instructions.reserve(order.size());
  for (const uint32_t i : order) {
    PlacedInstruction& placed = all[i];
    const Section& section = placement.sections()[placed.section];
    const symbolize::Function* function = section.symbol.function;
    const symbolize::DecodedInstruction* decoded = section.DecodedAt(placed.pc);
    const Routine& routine = placement.RoutineOf(placed);
    kernel.instructions.push_back(
        {.function = indices.function_of_section[placed.section],
         .pc = placed.pc,
         .line = indices.line_of_line[placed.line],
         .call_site = indices.call_site_of_node[placed.node],
         .operation = placed.operation,
         .spill = function != nullptr && std::ranges::binary_search(function->spill_pcs, placed.pc),
         .access_bytes = decoded != nullptr ? decoded->access_bytes : uint8_t{0},
         .tensor_work = decoded != nullptr ? decoded->tensor_work : uint8_t{0},
         .tensor_bits = decoded != nullptr ? decoded->tensor_bits : uint8_t{0},
         .warps = section.WarpsAt(placed.pc),
         .opcode = decoded != nullptr ? decoded->opcode : std::string_view(),
         .helper = routine.is_helper ? symbols.KeepName(routine.name) : std::string_view(),
         .cost = std::move(placed.cost)});
  }
  return Positions(order);
}

// `waits` are between instructions of the Placement, whose new indices are in `index_of`.
void ListWaits(std::span<const model::Wait> waits, const std::vector<uint32_t>& index_of,
               model::Kernel& kernel) {
  std::vector<model::Wait> between_instructions;
  std::vector<model::Wait> between_lines;
  for (const model::Wait& wait : waits) {
    const uint32_t waiter = index_of[wait.waiter];
    const uint32_t producer = index_of[wait.producer];
    between_instructions.push_back({waiter, producer, wait.time_ns, wait.reason});
    const uint32_t waiter_line = kernel.instructions[waiter].line;
    const uint32_t producer_line = kernel.instructions[producer].line;
    if (waiter_line != producer_line) {
      between_lines.push_back({waiter_line, producer_line, wait.time_ns});
    }
  }
  kernel.instruction_waits = JoinAndRank(std::move(between_instructions));
  kernel.line_waits = JoinAndRank(std::move(between_lines));
}

// Sums the instructions into the lines and the kernel, which is why all of them add up. If no
// sample says where the time went, it stays with the kernel's name, and that node is returned.
std::optional<uint32_t> SumCosts(Placement& placement, bool sampled, model::Kernel& kernel) {
  std::optional<std::pair<uint32_t, uint32_t>> whole;
  if (!sampled && (kernel.time_ns || placement.lines().empty())) whole = placement.AddWholeKernel();
  for (model::Line& line : placement.lines()) line.cost = kernel.zero_cost;
  for (const PlacedInstruction& instruction : placement.instructions()) {
    placement.lines()[instruction.line].cost.Add(instruction.cost);
  }
  kernel.cost = kernel.zero_cost;
  for (const model::Line& line : placement.lines()) kernel.cost.Add(line.cost);
  if (!whole) return std::nullopt;
  const auto [node, line] = *whole;
  if (kernel.time_ns) kernel.cost.time = model::Time{*kernel.time_ns, *kernel.time_ns};
  placement.lines()[line].cost.time = kernel.cost.time;
  return node;
}

model::CountedLaunch DescribeCountedLaunch(const recording::CountedLaunch& launch) {
  const bool emulated = launch.source == recording::CountSource::kEmulated;
  return {.shape = ToLaunchShape(launch.shape),
          .source = emulated ? CountsSource::kEmulated : CountsSource::kHardware,
          .launches = launch.launches,
          .used_device_data = launch.used_device_data};
}

}  // namespace

void BreakDown(const recording::FunctionKey& key, const KernelFacts& facts,
               const BreakdownInputs& inputs, model::Kernel& kernel) {
  if (const symbolize::Function* function = inputs.symbols.Find(key).function) {
    kernel.resources = function->resources;
  }
  model::Counts& zero = kernel.zero_cost.counts;
  if (facts.counted != nullptr) zero = model::Counts::Zero(facts.counted->metrics);
  if (zero.any_known()) kernel.counted = DescribeCountedLaunch(*facts.counted);
  SampleWeights weights(facts.AllSamples());
  kernel.effective_sample_fraction = weights.effective_fraction();

  Placement placement(ReadSections(key, facts, zero, inputs.stall_names, weights, inputs.symbols),
                      zero, inputs.view, inputs.symbols, inputs.files);
  FindDependences(placement);
  if (kernel.counted && kernel.counted->source == CountsSource::kEmulated) {
    WithholdContradictedCounts(facts, kernel.effective_sample_fraction, placement);
  }

  const bool sampled =
      std::ranges::any_of(placement.instructions(),
                          [](const PlacedInstruction& each) { return each.cost.samples > 0; });
  std::vector<model::Wait> waits;
  if (sampled && kernel.time_ns) {
    kernel.zero_cost.time = model::Time{};
    ShareTime(*kernel.time_ns, placement.instructions());
    waits = MoveWaitsToTheirCauses(placement);
  }
  const std::optional<uint32_t> whole_kernel = SumCosts(placement, sampled, kernel);

  const KernelIndices indices{.function_of_section = ListFunctions(placement.sections(), kernel),
                              .call_site_of_node = ListCallSites(placement, whole_kernel, kernel),
                              .line_of_line = ListLines(placement, kernel)};
  ListWaits(waits, ListInstructions(placement, indices, inputs.symbols, kernel), kernel);
  if (kernel.counted && facts.emulated != nullptr) FindPatterns(*facts.emulated, kernel);
  kernel.counters = facts.counters;

  std::vector<const Section*> sections;  // As ListFunctions has listed them.
  for (const Section& section : placement.sections()) {
    if (sections.empty() || !section.rows.empty()) sections.push_back(&section);
  }
  FindReuse(sections, kernel);
  FindRoles(sections, kernel);
  kernel.pipeline_stages = PipelineStages(*sections[0]);
}

}  // namespace warpline::attribution
