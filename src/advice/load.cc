#include "advice/load.h"

namespace warpline::advice {

bool IsGlobal(Operation operation) {
  return operation == Operation::kGlobalLoad || operation == Operation::kGlobalStore ||
         operation == Operation::kGlobalAtomic || operation == Operation::kTexture;
}

bool IsShared(Operation operation) {
  return operation == Operation::kSharedLoad || operation == Operation::kSharedStore ||
         operation == Operation::kSharedAtomic;
}

bool IsLocal(Operation operation) {
  return operation == Operation::kLocalLoad || operation == Operation::kLocalStore;
}

bool IsBulkCopy(const model::Instruction& instruction) {
  return IsGlobal(instruction.operation) &&
         (instruction.opcode.starts_with("UBLK") || instruction.opcode.starts_with("UTMA"));
}

bool IsAsynchronousProduct(const model::Instruction& instruction) {
  return instruction.operation == Operation::kTensor &&
         (instruction.opcode.ends_with("GMMA") || instruction.opcode.starts_with("UTC"));
}

bool IsArithmetic(Operation operation) {
  return !IsGlobal(operation) && !IsShared(operation) && !IsLocal(operation) &&
         operation != Operation::kBarrier && operation != Operation::kExit &&
         operation != Operation::kTensor;
}

Load LoadOf(Operation operation, double count) {
  Load load;
  load[Use::kInstructions] = count;
  if (IsGlobal(operation) || IsLocal(operation))
    load[Use::kRequests] = load[Use::kL1Passes] = count;
  if (IsShared(operation)) load[Use::kSharedWavefronts] = count;
  switch (operation) {
    case Operation::kFloat16:
    case Operation::kFloat32:
      load[Use::kFloat32] = count;
      break;
    case Operation::kInteger:
      load[Use::kInteger] = count;
      break;
    case Operation::kIntegerMultiply:
      load[Use::kIntegerMultiply] = count;
      break;
    case Operation::kFloat64:
      load[Use::kFloat64] = count;
      break;
    case Operation::kSpecialFunction:
    case Operation::kConversion:
      load[Use::kSpecial] = count;
      break;
    case Operation::kShuffle:  // It crosses the same wires as a shared load.
      load[Use::kSharedWavefronts] = count;
      break;
    default:
      break;
  }
  return load;
}

double ExcessSectors(const Load& load) {
  return load[Use::kExcessReadSectors] + load[Use::kExcessWriteSectors];
}

double GlobalSectors(const Load& load) {
  return Sectors(load) - load[Use::kLocalSectors] + load[Use::kBulkSectors];
}

double Sectors(const Load& load) {
  return load[Use::kReadSectors] + load[Use::kWriteSectors] + ExcessSectors(load) +
         load[Use::kLocalSectors];
}

}  // namespace warpline::advice
