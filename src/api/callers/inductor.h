// Leads from the code that torch.compile generates back to the model.
//
// Inductor, PyTorch's compiler, writes a Python file that launches the kernels. A comment before
// each launch lists the operators that it does, and one before each Triton kernel has the
// fragment of the graph that it comes from. Inductor's cache has that graph as text, with the
// model's line for each node. The cache is only searched for this text, and never unpickled.

#ifndef WARPLINE_API_CALLERS_INDUCTOR_H_
#define WARPLINE_API_CALLERS_INDUCTOR_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/callers/text_files.h"
#include "recording/recording.h"

namespace warpline::api {

class InductorOrigins {
 public:
  // `files` must outlive this.
  explicit InductorOrigins(TextFiles& files) : files_(files) {}

  // The frames that stand for what a line of generated code does: the model's line, and then the
  // operators. Either is left out if it is unknown or in doubt, and both for any other frame.
  std::vector<recording::HostFrame> Of(const recording::HostFrame& generated);

 private:
  struct Graph {
    using Places = std::set<size_t>;  // Indices into `places`.

    std::vector<recording::HostFrame> places;  // Each is there once. The first is "unknown".
    std::map<std::string, size_t> by_node;
    std::map<std::string, std::string> types;  // By node.
    std::map<std::string, Places> by_operator;
    std::map<std::string, Places> by_input;
  };

  static Graph ParseGraph(std::string_view entry);
  const Graph& GraphOf(const std::string& generated_path);
  // Sets `operators` to those that the kernel does, if they are known.
  static size_t PlaceOfFusedKernel(const Graph& graph, const TextFiles::File& file,
                                   const std::string& kernel, std::string_view comment,
                                   std::string& operators);
  static size_t PlaceOfLibraryCall(const Graph& graph, std::string_view call,
                                   const std::string& last_operator);
  std::optional<recording::HostFrame> Confirmed(recording::HostFrame place);

  TextFiles& files_;
  std::map<std::string, Graph> graphs_;
};

}  // namespace warpline::api

#endif  // WARPLINE_API_CALLERS_INDUCTOR_H_
