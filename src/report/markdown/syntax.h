// Text as GitHub-flavoured Markdown. Whatever the text holds, it shows as text: it makes no link,
// mention, image or HTML, and does not end the construct around it. Each function makes its text
// Printable, and cuts it to a few hundred bytes.

#ifndef WARPLINE_REPORT_MARKDOWN_SYNTAX_H_
#define WARPLINE_REPORT_MARKDOWN_SYNTAX_H_

#include <string>
#include <string_view>
#include <vector>

namespace warpline::report::markdown {

// A code span, for a name or a path. It must have a space or punctuation on either side.
std::string Code(std::string_view text);

// Sentences, which may quote a command in backticks. Words that Markdown or a code host could take
// for anything but words become code spans.
std::string Prose(std::string_view text);

// Lines of text in a fenced code block, after an empty line. It is each line that is cut.
std::string Fenced(std::string_view lines);

// A row of a table, with its newline. The cells are Markdown already.
std::string TableRow(const std::vector<std::string>& cells);

}  // namespace warpline::report::markdown

#endif  // WARPLINE_REPORT_MARKDOWN_SYNTAX_H_
