#ifndef WARPLINE_API_SOURCE_ROOT_H_
#define WARPLINE_API_SOURCE_ROOT_H_

#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::api {

// `options`, with `source_root` changed to the absolute folder that the repository's root was when
// the program was built.
//
// The repository is `options.source_root`, else the Git checkout around the current folder, else
// the current folder. If the user's recorded sources lie outside it, as after a build in a
// container, the root is what must be cut from their paths to find them in the repository.
ReportOptions WithSourceRoot(ReportOptions options, const Results& results);

}  // namespace warpline::api

#endif  // WARPLINE_API_SOURCE_ROOT_H_
