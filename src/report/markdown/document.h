#ifndef WARPLINE_REPORT_MARKDOWN_DOCUMENT_H_
#define WARPLINE_REPORT_MARKDOWN_DOCUMENT_H_

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace warpline::report::markdown {

// A document always has fewer bytes than this.
inline constexpr size_t kByteLimit = 8000;

// Which blocks get room first.
enum class Priority : uint8_t {
  kHeadline,
  kWarnings,
  kTable,
  kLegend,
  kFirstKernel,
  kNotes,
  kCallers,
  kOtherKernels,
  kRest
};

// What a block is called if it is left out.
enum class Content : uint8_t {
  kKernelRow,
  kKernelSection,
  kFinding,
  kLines,
  kCallers,
  kWarning,
  kNote
};

// Markdown that stays under kByteLimit by leaving out whole blocks, and ends by saying which.
//
// Blocks get room by priority, and within one priority in the order in which they were added. Once
// one does not fit, the later ones of its priority are left out too. So a block may rely on an
// earlier one of the same priority, as a table's row does on its header. Those that got room are
// written in the order in which they were added.
class Document {
 public:
  // `text` ends with a newline. It begins with one if it must be apart from the block before it.
  void Add(Priority priority, Content content, std::string text);

  void Write(std::ostream& out) const;

 private:
  struct Block {
    Priority priority;
    Content content;
    std::string text;
  };
  std::vector<Block> blocks_;
};

}  // namespace warpline::report::markdown

#endif  // WARPLINE_REPORT_MARKDOWN_DOCUMENT_H_
