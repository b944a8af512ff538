#ifndef WARPLINE_BASE_STATE_MACHINE_H_
#define WARPLINE_BASE_STATE_MACHINE_H_

#include <algorithm>
#include <atomic>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/log.h"

namespace warpline {

// A state that changes only along the transitions in a table, and logs each change. It takes no
// lock. `Rules` has:
//
//   enum class State { ... };                      // The first is the initial one.
//   static constexpr std::array kNames{...};       // In the same order.
//   static constexpr std::pair<State, State> kTransitions[]{...};
template <typename Rules>
class StateMachine {
 public:
  using State = typename Rules::State;

  // `name` begins its lines in the log.
  explicit StateMachine(std::string name) : name_(std::move(name)) {}

  static constexpr bool Allows(State from, State to) {
    return std::ranges::count(Rules::kTransitions, std::pair(from, to)) != 0;
  }

  State get() const { return state_.load(std::memory_order_acquire); }

  // Returns false, and changes nothing, unless the state is `kFrom`.
  template <State kFrom, State kTo>
  bool Move() {
    static_assert(Allows(kFrom, kTo), "The table has no such transition.");
    State from = kFrom;
    return TryToMove(from, kTo);
  }

  // Moves from whatever the state is, if the table allows that. Returns the state that it left.
  std::optional<State> MoveTo(State to) {
    for (State from = get(); Allows(from, to);) {
      if (TryToMove(from, to)) return from;
    }
    return std::nullopt;
  }

 private:
  bool TryToMove(State& from, State to) {
    if (!state_.compare_exchange_strong(from, to)) return false;
    if (LogIsOn()) Log(name_, absl::StrCat(NameOf(from), " -> ", NameOf(to)));
    return true;
  }

  static const char* NameOf(State state) { return Rules::kNames[static_cast<size_t>(state)]; }

  const std::string name_;
  std::atomic<State> state_{};
};

}  // namespace warpline

#endif  // WARPLINE_BASE_STATE_MACHINE_H_
