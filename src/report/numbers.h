// Numbers as reports show them.

#ifndef WARPLINE_REPORT_NUMBERS_H_
#define WARPLINE_REPORT_NUMBERS_H_

#include <cstdint>
#include <string>

#include "attribution/grouped.h"

namespace warpline::report {

inline constexpr char kZero[] = "·";
inline constexpr char kUnknown[] = "–";
inline constexpr char kEstimateMark[] = "~";  // Stands before a time that was not measured.
inline constexpr char kEstimateMeaning[] = "estimated from samples, not timed";

// Three significant digits and a unit: "870 ns", "12.4 µs", "6.10 ms", "2.00 s".
std::string Duration(double ns);

using attribution::Counted;
using attribution::Grouped;

// At most three significant digits: "512", "4.10k", "16.8M".
std::string Abbreviated(uint64_t number);

// A fraction as "64%". What is not nothing is at least "<1%", and what is not all at most ">99%".
std::string Percent(double fraction);

// "1.08x", "3.1x", "12x".
std::string Factor(double factor);

// `part / whole`, or 0 if `whole` is 0.
double Fraction(double part, double whole);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_NUMBERS_H_
