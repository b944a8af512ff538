#include "emulate/execute/block_memory.h"

#include <algorithm>

#include "emulate/address_map.h"

namespace warpline::emulate {
namespace {

constexpr std::array kSpaces{Space::kGlobal, Space::kShared, Space::kLocal};
// From sm_90, the bits above these name a block of the cluster.
constexpr uint64_t kWindowOffsetBits = 0xffffff;

// The words of a warp's local memories are interleaved, so that they share pages.
uint64_t CellAddress(Space space, uint64_t address, uint32_t first_thread, uint32_t lane) {
  if (space != Space::kLocal) return address;
  return uint64_t{first_thread} << 32 | (address / 4 * kLanes + lane) * 4 | address % 4;
}

}  // namespace

Targets FindTargets(Operands& io, const Address& address, Space space, Mask lanes) {
  Operands reader = io;
  Targets targets{.addresses = reader.Read(address), .unknown = lanes & ~reader.known()};
  io.NoteUnknown(reader.known(), reader.origin());
  lanes &= reader.known();
  const auto in_window = [&](uint32_t window) {
    return Where([&](uint32_t lane) { return WindowOf(targets.addresses[lane]) == window; });
  };
  const bool generic = space == Space::kGeneric;
  targets.shared = space == Space::kShared ? lanes : generic ? lanes & in_window(kSharedWindow) : 0;
  targets.local = space == Space::kLocal ? lanes : generic ? lanes & in_window(kLocalWindow) : 0;
  targets.global = lanes & ~targets.shared & ~targets.local;
  if (targets.global == 0) {
    for (uint64_t& each : targets.addresses) each &= kWindowOffsetBits;
  } else {
    ForEachLane(targets.shared | targets.local,
                [&](uint32_t lane) { targets.addresses[lane] &= kWindowOffsetBits; });
  }
  return targets;
}

void BlockMemory::Reset(const Constants& constants) {
  constants_ = &constants;
  for (const Space space : kSpaces) Of(space).Reset();
  out_of_step_.reset();
  unordered_.reset();
}

BlockMemory::Piece BlockMemory::ReadUnwritten(const Operands& io, uint64_t address,
                                              uint32_t bytes) {
  const bool is_argument = WindowOf(address) == kArgumentsWindow;
  if (!is_argument && global_.forgotten() && !io.instruction().read_only) {
    return {.origin = *global_.forgotten()};
  }
  const std::optional<uint32_t> value = is_argument ? constants_->ReadArguments(address, bytes)
                                                    : constants_->ReadDevice(address, bytes);
  if (!value) return {.origin = io.Here(Cause::kDeviceData)};
  return {*value, 0xf};
}

BlockMemory::Piece BlockMemory::Read(const Operands& io, Space space, uint64_t address,
                                     uint32_t bytes) {
  const bool is_global = space == Space::kGlobal;
  if (is_global && io.instruction().is_volatile) return {.origin = io.Here(Cause::kOtherThreads)};
  if (is_global && (!slice_.reads_own_writes || io.instruction().read_only)) {
    return ReadUnwritten(io, address, bytes);
  }
  if (space != Space::kLocal && out_of_step_) return {.origin = *out_of_step_};
  if (is_global && unordered_) return {.origin = *unordered_};
  WrittenMemory& memory = Of(space);
  const WrittenMemory::Cell cell = memory.Read(address);
  const uint32_t first = address % 4;
  const uint32_t wanted = (1U << bytes) - 1;
  if ((cell.written >> first & wanted) == 0) {
    if (is_global) return ReadUnwritten(io, address, bytes);
    return {.origin = memory.forgotten().value_or(io.Here(Cause::kSharedData))};
  }
  return {cell.value >> 8 * first & UINT32_MAX >> (32 - 8 * bytes),
          static_cast<uint8_t>(cell.known >> first & wanted),
          (cell.written >> first & wanted) == wanted ? cell.origin : io.Here(Cause::kSharedData)};
}

void BlockMemory::Load(Operands& io, const Targets& targets, uint32_t first_thread) {
  const Instruction& in = io.instruction();
  if (!slice_.follows_data && (in.space == Space::kGlobal || in.space == Space::kShared)) {
    const Cause cause = in.space == Space::kShared ? Cause::kSharedData
                        : in.is_volatile           ? Cause::kOtherThreads
                                                   : Cause::kDeviceData;
    return io.ForgetResults(targets.unknown != 0 ? io.origin() : io.Here(cause));
  }
  const uint32_t bytes = std::min<uint32_t>(in.bytes, 4);
  const uint32_t all = (1U << bytes) - 1;
  for (uint32_t index = 0; index < in.result.words; ++index) {
    // A lane that the load's own predicate keeps out gets zero.
    const Mask skipped = ~(targets.global | targets.shared | targets.local | targets.unknown);
    Word word{.values = {}, .known = KnownIn(skipped)};
    for (const Space space : kSpaces) {
      ForEachLane(targets.In(space), [&](uint32_t lane) {
        const uint64_t address = targets.addresses[lane] + 4 * index;
        const Piece piece = Read(io, space, CellAddress(space, address, first_thread, lane), bytes);
        word.values[lane] = Extend(piece.value, in.type);
        const bool whole = (piece.known & all) == all;
        for (uint32_t byte = 0; byte < 4; ++byte) {
          if (whole || Has(piece.known, byte)) word.known[byte] |= kLaneBits[lane];
        }
        if (!whole) io.NoteUnknown(0, piece.origin);
      });
    }
    io.Write(word, index);
  }
  if (io.WantsPredicate(0)) io.WritePredicate(0, Truth{.known = 0});
}

void BlockMemory::Store(Operands& io, const Targets& targets, uint32_t first_thread) {
  const Instruction& in = io.instruction();
  const auto followed = [&](Space space) {
    return space == Space::kLocal ||
           (space == Space::kShared ? slice_.reads_shared : slice_.reads_own_writes);
  };
  for (const Space space : kSpaces) {
    if (targets.unknown != 0 && followed(space) && MayAccess(space, in, 0))
      Forget(space, io.origin());
  }
  for (uint32_t index = 0; index < std::max(1U, in.bytes / 4U); ++index) {
    Operands reader = io;
    const Word word =
        in.op == Op::kStore ? reader.Peek(in.sources[0], index) : Word{.values = {}, .known = {}};
    const Origin origin = in.op == Op::kStore ? reader.origin()
                                              : io.Here(in.op == Op::kAtomic ? Cause::kOtherThreads
                                                                             : Cause::kInstruction);
    for (const Space space : kSpaces) {
      if (!followed(space)) continue;
      ForEachLane(targets.In(space), [&](uint32_t lane) {
        uint8_t known = 0;
        for (uint32_t byte = 0; byte < 4; ++byte) known |= Has(word.known[byte], lane) << byte;
        Of(space).Write(CellAddress(space, targets.addresses[lane] + 4 * index, first_thread, lane),
                        std::min<uint32_t>(in.bytes, 4), word.values[lane], known, origin);
      });
    }
  }
}

void BlockMemory::Copy(Operands& io, const Targets& from, const Targets& to) {
  if (to.unknown != 0) return Forget(Space::kShared, io.origin());
  const uint32_t bytes = io.instruction().bytes;
  ForEachLane(to.shared, [&](uint32_t lane) {
    // The low bits of the shared address say how many of the last bytes are to be zeros.
    const uint32_t copied = bytes - to.addresses[lane] % bytes;
    const uint64_t first = to.addresses[lane] / bytes * bytes;
    for (uint32_t at = 0; at < bytes; at += 4) {
      Piece piece{.known = 0xf};
      if (Has(from.unknown, lane)) {
        piece = {.origin = io.origin()};
      } else if (Has(from.global, lane) && at < copied) {
        piece = Read(io, Space::kGlobal, from.addresses[lane] + at, std::min(4U, copied - at));
      }
      shared_.Write(first + at, 4, piece.value, piece.known, piece.origin);
    }
  });
}

void BlockMemory::Forget(Space space, Origin why) { Of(space).Forget(why); }

void BlockMemory::Forget(const Effects& effects, Origin why) {
  if (effects.writes_local) local_.Forget(why);
  if (effects.writes_shared) shared_.Forget(why);
  if (effects.writes_global) global_.Forget(why);
  if (effects.has_fence) NoteFence(why);
  if (effects.has_barrier) out_of_step_ = why;
}

void BlockMemory::NoteFence(Origin why) {
  if (slice_.reads_own_writes) global_.Forget(why);
}

}  // namespace warpline::emulate
