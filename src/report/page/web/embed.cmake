# cmake -DSCRIPTS=... -DSTYLES=... -DOUTPUT=FILE -P embed.cmake, in this folder: makes one template of
# the page's sources, as the C++ that page_template.h declares.

file(READ page.html page)

foreach(name ${STYLES})
  file(READ ${name} text)
  string(APPEND style "${text}")
endforeach()

# The scripts are modules, so that the linter can check each alone. A page in one file cannot import,
# so they are joined instead, and their top-level names must all differ.
foreach(name ${SCRIPTS})
  file(READ ${name} text)
  string(REGEX REPLACE "\nimport [^;]*;" "\n" text "\n${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "${text}")
endforeach()

string(REPLACE "<!-- style -->" "<style>\n${style}</style>" page "${page}")
string(REPLACE "<!-- script -->" "<script type=\"module\">${script}</script>" page "${page}")
string(REPLACE "<!-- data -->" ")page\";\nconst char* const kPageAfterData = R\"page(" page "${page}")
file(WRITE ${OUTPUT} "// Made by src/report/page/web/embed.cmake.
#include \"report/page/page_template.h\"
namespace warpline::report {
const char* const kPageBeforeData = R\"page(${page})page\";
}
")
