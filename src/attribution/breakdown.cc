#include "attribution/breakdown.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "attribution/apportion.h"
#include "attribution/blame.h"
#include "attribution/call_graph.h"
#include "attribution/call_tree.h"
#include "attribution/cost.h"
#include "attribution/dependence.h"
#include "attribution/patterns.h"
#include "attribution/sample_check.h"
#include "attribution/work.h"

namespace warpline::attribution {
namespace {

// The paths to a routine can be exponentially many. Only its busiest are kept apart, and only one
// once a kernel's instructions have been repeated this often.
constexpr size_t kMaxContexts = 256;
constexpr size_t kMaxRepeats = size_t{1} << 20;
// A context with a smaller share of its routine is reached only by calls that were never made.
constexpr double kShareOfUnusedContext = 1e-8;

// Sorts `items` by key(item), and returns the new index of each.
template <typename T, typename Key>
std::vector<uint32_t> SortAndTrack(std::vector<T>& items, Key key) {
  std::vector<std::pair<decltype(key(items[0])), uint32_t>> order;
  order.reserve(items.size());
  for (uint32_t i = 0; i < items.size(); ++i) order.emplace_back(key(items[i]), i);
  std::sort(order.begin(), order.end());
  std::vector<uint32_t> moved_to(items.size());
  std::vector<T> sorted;
  sorted.reserve(items.size());
  for (const auto& [unused, from] : order) {
    moved_to[from] = sorted.size();
    sorted.push_back(std::move(items[from]));
  }
  items = std::move(sorted);
  return moved_to;
}

// Renumbers the producers, joins the waits for each, and puts the longest first.
void RankWaits(std::vector<Wait>& waits, const std::vector<uint32_t>& moved_to) {
  std::map<uint32_t, uint64_t> joined;
  for (const Wait& wait : waits) joined[moved_to[wait.producer]] += wait.time_ns;
  waits.clear();
  for (const auto& [producer, time_ns] : joined) waits.push_back({producer, time_ns});
  std::sort(waits.begin(), waits.end(), [](const Wait& a, const Wait& b) {
    return std::tie(b.time_ns, a.producer) < std::tie(a.time_ns, b.producer);
  });
}

// Every list is summed from the instructions, which is why all of them add up. Until Finish, an
// instruction's `function` is a section and its `call_site` a node of the tree.
class Breakdown {
 public:
  Breakdown(InlineView view, Symbols& symbols, SourceFiles& files, Kernel& kernel)
      : view_(view), symbols_(symbols), tree_(symbols, files), kernel_(kernel) {}

  void Build(const recording::FunctionKey& key, const KernelFacts& facts) {
    ReadSections(key, facts);
    routines_ = FindRoutines(sections_, symbols_);
    for (uint32_t routine = 0; routine < routines_.size(); ++routine) PlaceRoutine(routine);
    FindDependences(sections_, kernel_);
    WithholdContradictedCounts(facts);
    ShareTime();
    FollowWaits();
    Finish();
    if (zero_ && facts.emulated != nullptr) FindPatterns(*facts.emulated, kernel_);
  }

 private:
  // One way in which a routine was reached.
  struct Context {
    uint32_t routine = 0;
    std::optional<uint32_t> caller;  // A node of the tree.
    double share = 1;                // Of the routine's cost.
  };

  void ReadSections(const recording::FunctionKey& key, const KernelFacts& facts) {
    if (facts.counted != nullptr) zero_ = ZeroCounts(facts.counted->metrics);
    std::map<recording::FunctionKey, FunctionFacts> callees;
    FunctionFacts own{.samples = facts.samples};
    for (const auto& [callee, by_period] : facts.callee_samples) {
      for (const auto& [period, samples] : by_period)
        callees[callee].samples.push_back({period, &samples});
    }
    SampleWeights weights(facts.AllSamples());
    if (zero_) {
      for (const auto& [function, counts] : facts.counted->functions) {
        (function.name == key.name ? own : callees[function]).counts = &counts;
      }
      for (const auto& [function, unknown] : facts.counted->unknown) {
        (function.name == key.name ? own : callees[function]).unknown = &unknown;
      }
    }
    const auto add = [&](const recording::FunctionKey& function, const FunctionFacts& of) {
      const Symbol symbol = symbols_.Find(function);
      std::vector<Instruction> rows = CostsByPc(of, zero_, weights);
      const symbolize::Code* code =
          rows.empty() && callees.empty() ? nullptr : symbols_.Decode(symbol);
      Section& section = sections_.emplace_back(Section{.key = &symbols_.Keep(function),
                                                        .symbol = symbol,
                                                        .code = code,
                                                        .rows = std::move(rows)});
      if (of.unknown == nullptr) return;
      for (const auto& [pc, unknown] : *of.unknown) section.MarkUnknown(pc, unknown);
    };
    add(key, own);
    for (const auto& [callee, of] : callees) add(callee, of);
  }

  // If it is unknown how often one of the calls to a routine is made, so is how often it runs.
  void InheritUnknownCalls(const Routine& routine) {
    for (const Routine::Call& call : routine.calls) {
      const Section& caller = sections_[routines_[call.caller].section];
      if (!caller.HasUnknownEffect(call.pc)) continue;
      recording::UnknownCounts unknown = caller.unknown.at(call.pc);
      unknown.parts = recording::UnknownCounts::kExecutions;
      if (unknown.origin_function.empty()) unknown.origin_function = caller.key->name;
      Section& section = sections_[routine.section];
      for (const uint32_t row : routine.rows) section.MarkUnknown(section.rows[row].pc, unknown);
      return;
    }
  }

  std::vector<Context> ContextsOf(uint32_t routine) {
    std::map<uint32_t, double> weight_by_caller;
    for (const Routine::Call& call : routines_[routine].calls) {
      const Routine& caller = routines_[call.caller];
      for (size_t i = first_context_[call.caller]; i < first_context_[call.caller + 1]; ++i) {
        const uint32_t node =
            tree_.Add(contexts_[i].caller, sections_[caller.section], caller, call.pc);
        weight_by_caller[node] += call.weight * contexts_[i].share;
        ++repeats_;
        if (repeats_ > kMaxRepeats) break;
      }
    }
    std::vector<Context> contexts;
    contexts.reserve(weight_by_caller.size());
    for (const auto& [node, weight] : weight_by_caller) contexts.push_back({routine, node, weight});
    if (contexts.empty()) return {{.routine = routine}};

    std::stable_sort(contexts.begin(), contexts.end(),
                     [](const Context& a, const Context& b) { return a.share > b.share; });
    const size_t rows = routines_[routine].rows.size();
    const size_t room = (kMaxRepeats - std::min(kMaxRepeats, repeats_)) / (rows + 1);
    contexts.resize(std::clamp<size_t>(room, 1, std::min(kMaxContexts, contexts.size())));
    repeats_ += (contexts.size() - 1) * rows;
    double sum = 0;
    for (const Context& context : contexts) sum += context.share;
    for (Context& context : contexts) context.share = sum > 0 ? context.share / sum : 1;
    return contexts;
  }

  // Lists a routine's instructions once for each of its contexts.
  void PlaceRoutine(uint32_t routine) {
    InheritUnknownCalls(routines_[routine]);
    std::vector<double> shares;
    for (const Context& context : ContextsOf(routine)) {
      contexts_.push_back(context);
      shares.push_back(context.share);
    }
    first_context_.push_back(contexts_.size());
    std::vector<Portion> portions = PortionsInTurn(shares);
    const Section& section = sections_[routines_[routine].section];
    for (const uint32_t index : routines_[routine].rows) {
      const Instruction& row = section.rows[index];
      // Every context that may have run an instruction shares what is unknown of it.
      const bool unknown = section.unknown.contains(row.pc);
      Cost left = row.cost;
      for (size_t i = 0; i < portions.size() && (unknown || !IsEmpty(left)); ++i) {
        Cost cost = TakeCost(left, portions[i]);
        if (IsEmpty(cost) && !(unknown && shares[i] > kShareOfUnusedContext)) continue;
        const uint32_t at = InstructionAt(first_context_[routine] + i, row.pc);
        kernel_.instructions[at].cost = std::move(cost);
      }
    }
  }

  void WithholdContradictedCounts(const KernelFacts& facts) {
    if (!zero_ || facts.counted->source != recording::CountSource::kEmulated) return;
    const std::set<uint32_t> lines = ContradictedLines(kernel_.instructions, facts);
    for (Instruction& instruction : kernel_.instructions) {
      if (!lines.contains(instruction.line)) continue;
      instruction.cost.counts.reset();
      kernel_.lines[instruction.line].depends_on = DependenceOnOtherBlocks();
      // Blame weighs producers by the section's rows.
      sections_[instruction.function].MarkUnknown(instruction.pc,
                                                  {.parts = recording::UnknownCounts::kExecutions});
    }
  }

  uint32_t InstructionAt(uint32_t context, uint32_t pc) {
    const auto [entry, is_new] =
        instruction_index_.try_emplace({context, pc}, kernel_.instructions.size());
    if (!is_new) return entry->second;
    const Routine& routine = routines_[contexts_[context].routine];
    const Section& section = sections_[routine.section];
    Instruction& instruction = kernel_.instructions.emplace_back();
    context_of_.push_back(context);
    instruction.function = routine.section;
    instruction.pc = pc;
    instruction.call_site = tree_.Add(contexts_[context].caller, section, routine, pc);
    instruction.line = LineAt(instruction.call_site);
    instruction.cost.counts = zero_;
    if (routine.is_helper) instruction.helper = routine.name;
    if (const symbolize::DecodedInstruction* decoded = section.DecodedAt(pc)) {
      instruction.opcode = decoded->opcode;
      instruction.operation = decoded->operation;
    }
    if (const symbolize::Function* function = section.symbol.function) {
      instruction.spill =
          std::binary_search(function->spill_pcs.begin(), function->spill_pcs.end(), pc);
    }
    return entry->second;
  }

  uint32_t LineAt(uint32_t call_site) {
    const CallTree::Node& node = tree_.LineOf(call_site, view_);
    const Location location = node.location.value_or(Location{});
    const auto [entry, is_new] = line_index_.try_emplace(
        std::tuple(location.file, location.line, node.location ? nullptr : node.function),
        kernel_.lines.size());
    if (is_new) {
      kernel_.lines.push_back(
          {.location = node.location, .function = *node.function, .cost = {.counts = zero_}});
    }
    return entry->second;
  }

  // Line by line, so that each line too is within a nanosecond of its exact share.
  void ShareTime() {
    std::vector<Instruction>& instructions = kernel_.instructions;
    std::vector<std::pair<uint32_t, uint32_t>> order;
    for (uint32_t i = 0; i < instructions.size(); ++i) {
      if (instructions[i].cost.samples > 0) order.emplace_back(instructions[i].line, i);
    }
    sampled_ = !order.empty();
    std::sort(order.begin(), order.end());
    std::vector<uint64_t> weights;
    weights.reserve(order.size());
    for (const auto& [line, i] : order) weights.push_back(instructions[i].cost.samples);
    const std::vector<uint64_t> shares = Apportion(kernel_.cost.time_ns, weights);
    for (size_t i = 0; i < order.size(); ++i) {
      Cost& cost = instructions[order[i].second].cost;
      cost.time_ns = cost.caused_ns = shares[i];
    }
  }

  void FollowWaits() {
    std::vector<Instruction>& all = kernel_.instructions;
    const size_t waiters = all.size();  // Producers that have no cost of their own are appended.
    for (size_t i = 0; i < waiters; ++i) {
      for (const Blame& blame : BlameWaits(sections_[all[i].function], all[i].pc, all[i].cost)) {
        const uint32_t producer = InstructionAt(context_of_[i], blame.producer_pc);
        all[i].cost.caused_ns -= blame.time_ns;
        all[producer].cost.caused_ns += blame.time_ns;
        all[i].waits_for.push_back({producer, blame.time_ns});
      }
    }
    if (sections_[0].code != nullptr) BlamePooledWaits(all);
  }

  void Finish() {
    const uint64_t time_ns = kernel_.cost.time_ns;
    kernel_.cost = {.counts = zero_};
    std::vector<std::optional<Cost>> node_costs;
    const auto charge = [&](uint32_t line, uint32_t node, const Cost& cost) {
      AddCost(kernel_.cost, cost);
      AddCost(kernel_.lines[line].cost, cost);
      node_costs.resize(tree_.nodes().size());
      std::optional<Cost>& into = node_costs[node];
      AddCost(into ? *into : into.emplace(Cost{.counts = zero_}), cost);
    };
    for (const Instruction& instruction : kernel_.instructions) {
      charge(instruction.line, instruction.call_site, instruction.cost);
      for (const Wait& wait : instruction.waits_for) {
        const uint32_t line = kernel_.instructions[wait.producer].line;
        if (line != instruction.line) {
          kernel_.lines[instruction.line].waits_for.push_back({line, wait.time_ns});
        }
      }
    }
    if (!sampled_ && (time_ns > 0 || kernel_.lines.empty())) {
      // Nothing says where the time went, so it stays with the kernel's name.
      const uint32_t node = tree_.AddFunction(std::nullopt, sections_[0].key->name, false);
      charge(LineAt(node), node, {.time_ns = time_ns, .caused_ns = time_ns, .counts = zero_});
    }
    RankStalls(kernel_.cost);
    ListCallSites(std::move(node_costs));
    ListFunctions();
    SortLinesAndInstructions();
  }

  void ListCallSites(std::vector<std::optional<Cost>> costs) {
    const std::vector<CallTree::Node>& nodes = tree_.nodes();
    for (size_t i = costs.size(); i-- > 0;) {
      const std::optional<Cost>& cost = costs[i];
      const std::optional<uint32_t> parent = nodes[i].parent;
      if (!cost || !parent) continue;
      std::optional<Cost>& into = costs[*parent];
      AddCost(into ? *into : into.emplace(Cost{.counts = zero_}), *cost);
    }
    std::vector<uint32_t> listed_as(costs.size());
    for (size_t i = 0; i < costs.size(); ++i) {
      std::optional<Cost>& cost = costs[i];
      if (!cost) continue;
      listed_as[i] = kernel_.call_sites.size();
      CallSite& site = kernel_.call_sites.emplace_back();
      if (const std::optional<uint32_t> parent = nodes[i].parent) site.parent = listed_as[*parent];
      site.function = *nodes[i].function;
      site.location = nodes[i].location;
      site.cost = std::move(*cost);
      RankStalls(site.cost);
    }
    for (Instruction& instruction : kernel_.instructions) {
      instruction.call_site = listed_as[instruction.call_site];
    }
  }

  void ListFunctions() {
    std::vector<uint32_t> listed_as;
    for (Section& section : sections_) {
      listed_as.push_back(kernel_.functions.size());
      if (kernel_.functions.empty() || !section.rows.empty()) {
        kernel_.functions.push_back({section.key->name, section.key->cubin});
      }
      section.rows = std::vector<Instruction>();
    }
    for (Instruction& instruction : kernel_.instructions) {
      instruction.function = listed_as[instruction.function];
    }
  }

  void SortLinesAndInstructions() {
    // Summed from the instructions, so that a line whose counts are partly unknown has some.
    std::vector<double> work(kernel_.lines.size());
    for (const Instruction& instruction : kernel_.instructions) {
      if (!sampled_) work[instruction.line] += WorkOf(instruction.cost);
    }
    const std::vector<uint32_t> new_line = SortAndTrack(kernel_.lines, [&](const Line& line) {
      const Location location = line.location.value_or(Location{});
      return std::tuple(~line.cost.time_ns, ~line.cost.caused_ns,
                        -work[&line - kernel_.lines.data()], location.file, location.line);
    });
    for (Line& line : kernel_.lines) {
      RankWaits(line.waits_for, new_line);
      RankStalls(line.cost);
    }
    const std::vector<uint32_t> new_instruction = SortAndTrack(
        kernel_.instructions, [](const Instruction& i) { return std::pair(i.function, i.pc); });
    for (Instruction& instruction : kernel_.instructions) {
      instruction.line = new_line[instruction.line];
      RankWaits(instruction.waits_for, new_instruction);
      RankStalls(instruction.cost);
    }
  }

  InlineView view_;
  Symbols& symbols_;
  CallTree tree_;
  Kernel& kernel_;
  std::optional<Counts> zero_;
  std::vector<Section> sections_;
  std::vector<Routine> routines_;
  std::vector<Context> contexts_;
  std::vector<uint32_t> first_context_{0};  // By routine, and one more.
  size_t repeats_ = 0;
  bool sampled_ = false;
  std::vector<uint32_t> context_of_;  // By instruction.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> instruction_index_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, const std::string*>, uint32_t> line_index_;
};

}  // namespace

void BreakDown(const recording::FunctionKey& key, const KernelFacts& facts, InlineView view,
               Symbols& symbols, SourceFiles& files, Kernel& kernel) {
  Breakdown(view, symbols, files, kernel).Build(key, facts);
}

}  // namespace warpline::attribution
