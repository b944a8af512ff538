// Prints the line table of a -G cubin as libdwarf reads it: "pc line path" for a row, with the line
// -1 for the end of a sequence. It is a program of its own because libdw's symbols clash with
// libdwarf's.

#include <libdwarf.h>

#include <cstdio>
#include <cstdlib>

namespace {

void Check(int result) {
  if (result != DW_DLV_OK) std::_Exit(EXIT_FAILURE);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  dwarf_set_reloc_application(0);  // It does not know NVIDIA's relocations.
  Dwarf_Debug debug = nullptr;
  Dwarf_Error error = nullptr;
  Check(dwarf_init_path(argv[1], nullptr, 0, DW_DLC_READ, DW_GROUPNUMBER_ANY, nullptr, nullptr,
                        &debug, nullptr, 0, nullptr, &error));
  Dwarf_Unsigned next = 0;
  while (dwarf_next_cu_header(debug, nullptr, nullptr, nullptr, nullptr, &next, &error) ==
         DW_DLV_OK) {
    Dwarf_Die unit = nullptr;
    Dwarf_Line* rows = nullptr;
    Dwarf_Signed count = 0;
    Check(dwarf_siblingof(debug, nullptr, &unit, &error));
    Check(dwarf_srclines(unit, &rows, &count, &error));
    for (Dwarf_Signed i = 0; i < count; ++i) {
      Dwarf_Addr pc = 0;
      Dwarf_Unsigned line = 0;
      Dwarf_Bool ends = 0;
      char* path = nullptr;
      Check(dwarf_lineaddr(rows[i], &pc, &error));
      Check(dwarf_lineno(rows[i], &line, &error));
      Check(dwarf_lineendsequence(rows[i], &ends, &error));
      Check(dwarf_linesrc(rows[i], &path, &error));
      std::printf("%llu %lld %s\n", pc, ends ? -1 : static_cast<long long>(line), path);
    }
    dwarf_srclines_dealloc(debug, rows, count);
  }
  Check(dwarf_finish(debug, &error));
}
