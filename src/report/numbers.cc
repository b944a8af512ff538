#include "report/numbers.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace warpline::report {

std::string Duration(double ns) {
  if (std::abs(ns) < 999.5) return absl::StrFormat("%.0f ns", ns);
  double value = ns;
  const char* unit = "";
  for (const char* next : {"µs", "ms", "s"}) {
    if (std::abs(value) < 999.5) break;
    value /= 1000;
    unit = next;
  }
  const int decimals = std::abs(value) < 9.995 ? 2 : std::abs(value) < 99.95 ? 1 : 0;
  return absl::StrFormat("%.*f %s", decimals, value, unit);
}

std::string Abbreviated(uint64_t number) {
  if (number < 1000) return std::to_string(number);
  double value = static_cast<double>(number) / 1000;
  const char* prefix = "kMGTPE";
  for (; value >= 999.5; ++prefix) value /= 1000;
  return absl::StrFormat("%.*f%c", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, *prefix);
}

std::string Percent(double fraction) {
  if (fraction > 0 && fraction <= 0.005) return "<1%";
  if (fraction < 1 && fraction >= 0.995) return ">99%";
  return absl::StrFormat("%.0f%%", 100 * fraction);
}

std::string Factor(double factor) {
  return absl::StrFormat("%.*fx", factor < 1.195 ? 2 : factor < 9.95 ? 1 : 0, factor);
}

double Fraction(double part, double whole) { return whole == 0 ? 0 : part / whole; }

}  // namespace warpline::report
