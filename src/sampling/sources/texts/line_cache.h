// Python's `linecache` holds the text of notebook cells, and of each file that `inspect` has read.

#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_LINE_CACHE_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_LINE_CACHE_H_

#include <optional>
#include <string>

#include "sampling/sources/texts/python_heap.h"
#include "symbolize/file.h"

namespace warpline::sampling {

// The text of the cell or file that a line table names. If the line table has a size and a time,
// the entry must have the same.
std::optional<std::string> CachedText(PythonHeap& heap, const symbolize::File& file);

// The text of the cell or file in which a Python function was written.
std::optional<std::string> CachedTextAround(PythonHeap& heap, PythonHeap::Object function);

// Joins a list of strings. The result is empty if any item is not one.
std::optional<std::string> JoinLines(PythonHeap& heap, PythonHeap::Object lines);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_LINE_CACHE_H_
