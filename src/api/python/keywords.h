// The keyword options of the Python package, which are named as the command's flags are.

#ifndef WARPLINE_API_PYTHON_KEYWORDS_H_
#define WARPLINE_API_PYTHON_KEYWORDS_H_

#include "warpline/warpline.h"

namespace warpline::api {

struct Keywords {
  Options options;
  ReportOptions report;
};

// `words` is a list of NAME=VALUE that ends with null. It fails with "bad_option".
Result<Keywords> ParseKeywords(const char* const* words);

}  // namespace warpline::api

#endif  // WARPLINE_API_PYTHON_KEYWORDS_H_
