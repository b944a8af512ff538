#ifndef WARPLINE_REPORT_FINDING_TITLES_H_
#define WARPLINE_REPORT_FINDING_TITLES_H_

#include <string>

namespace warpline::report {

// What all findings of one Finding::kind have in common, as a sentence. It is the kind itself for
// one that has no title.
std::string FindingTitle(const std::string& kind);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_FINDING_TITLES_H_
