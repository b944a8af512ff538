#include "attribution/breakdown/placement.h"

#include <algorithm>
#include <map>

#include "attribution/model/apportion.h"

namespace warpline::attribution {
namespace {

// The paths to a routine can be exponentially many. Only its busiest are kept apart, and only one
// is once a kernel's instructions have been repeated this often.
constexpr size_t kMaxContexts = 256;
constexpr size_t kMaxRepeats = size_t{1} << 20;
// A context with a smaller share of its routine is reached only by calls that were never made.
constexpr double kShareOfUnusedContext = 1e-8;

}  // namespace

Placement::Placement(std::vector<Section> sections, model::Counts zero, InlineView view,
                     Symbols& symbols, SourceFiles& files)
    : sections_(std::move(sections)),
      zero_(std::move(zero)),
      view_(view),
      tree_(symbols, files),
      routines_(FindRoutines(sections_, symbols)) {
  size_t rows = 0;
  for (const Section& section : sections_) rows += section.rows.size();
  instructions_.reserve(rows);
  by_context_and_pc_.reserve(rows);
  for (uint32_t routine = 0; routine < routines_.size(); ++routine) PlaceRoutine(routine);
}

uint32_t Placement::FindBeside(uint32_t beside, uint32_t pc) {
  return InstructionAt(instructions_[beside].context, pc);
}

std::optional<uint32_t> Placement::ListedBeside(uint32_t beside, uint32_t pc) const {
  const auto found = by_context_and_pc_.find({instructions_[beside].context, pc});
  return found == by_context_and_pc_.end() ? std::nullopt : std::optional(found->second);
}

std::pair<uint32_t, uint32_t> Placement::AddWholeKernel() {
  const uint32_t node = tree_.AddFunction(std::nullopt, sections_[0].key->name, false);
  return {node, LineAt(node)};
}

// If it is unknown how often one of the calls to a routine is made, so is how often it runs.
void Placement::InheritUnknownCalls(const Routine& routine) {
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

std::vector<Placement::Context> Placement::ContextsOf(uint32_t routine) {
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
  if (weight_by_caller.empty()) return {{.routine = routine}};

  std::vector<std::pair<uint32_t, double>> callers(weight_by_caller.begin(),
                                                   weight_by_caller.end());
  std::stable_sort(callers.begin(), callers.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  const size_t rows = routines_[routine].rows.size();
  const size_t room = (kMaxRepeats - std::min(kMaxRepeats, repeats_)) / (rows + 1);
  callers.resize(std::clamp<size_t>(room, 1, std::min(kMaxContexts, callers.size())));
  repeats_ += (callers.size() - 1) * rows;
  double sum = 0;
  for (const auto& [node, weight] : callers) sum += weight;
  std::vector<Context> contexts;
  contexts.reserve(callers.size());
  for (const auto& [node, weight] : callers) {
    contexts.push_back({routine, node, sum > 0 ? weight / sum : 1});
  }
  return contexts;
}

// Lists a routine's instructions once for each of its contexts.
void Placement::PlaceRoutine(uint32_t routine) {
  InheritUnknownCalls(routines_[routine]);
  std::vector<double> shares;
  for (const Context& context : ContextsOf(routine)) {
    contexts_.push_back(context);
    shares.push_back(context.share);
  }
  first_context_.push_back(contexts_.size());
  std::vector<model::Portion> portions = model::PortionsInTurn(shares);
  const Section& section = sections_[routines_[routine].section];
  for (const uint32_t index : routines_[routine].rows) {
    const Section::Row& row = section.rows[index];
    // An instruction with unknown counts is listed in every context that may have run it.
    const bool unknown = section.unknown.contains(row.pc);
    model::Cost left = row.cost;
    for (size_t i = 0; i < portions.size() && (unknown || !left.IsEmpty()); ++i) {
      model::Cost cost = left.Take(portions[i]);
      if (cost.IsEmpty() && !(unknown && shares[i] > kShareOfUnusedContext)) continue;
      const uint32_t at = InstructionAt(first_context_[routine] + i, row.pc);
      instructions_[at].cost = std::move(cost);
    }
  }
}

uint32_t Placement::InstructionAt(uint32_t context, uint32_t pc) {
  const auto [entry, is_new] = by_context_and_pc_.try_emplace({context, pc}, instructions_.size());
  if (!is_new) return entry->second;
  const Routine& routine = routines_[contexts_[context].routine];
  const Section& section = sections_[routine.section];
  const Section::AsyncWait* wait = section.AsyncWaitAt(pc);
  const uint32_t node =
      tree_.Add(contexts_[context].caller, section, routine, wait != nullptr ? wait->line_pc : pc);
  const symbolize::DecodedInstruction* decoded = section.DecodedAt(pc);
  instructions_.push_back({.section = routine.section,
                           .pc = pc,
                           .context = context,
                           .node = node,
                           .line = LineAt(node),
                           .operation = decoded != nullptr ? decoded->operation : Operation::kOther,
                           .cost = {.counts = zero_}});
  return entry->second;
}

uint32_t Placement::LineAt(uint32_t node) {
  const CallTree::Node& shown = tree_.LineOf(node, view_);
  const Location location = shown.location.value_or(Location{});
  const auto [entry, is_new] = line_index_.try_emplace(
      std::tuple(location.file, location.line, shown.location ? nullptr : shown.function),
      lines_.size());
  if (is_new) lines_.push_back({.location = shown.location, .function = *shown.function});
  return entry->second;
}

}  // namespace warpline::attribution
