#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/cli/run_fixture.h"

namespace warpline::cli {
namespace {

using ::testing::ContainsRegex;

class Doctor : public InShell {
 protected:
  // The report on one line.
  std::string Examine(const std::string& file) {
    Sh("cp \"$BUILD\"/tests/cubins/scale*.cubin .; warpline doctor " + file +
       " | tr -s ' \\n' ' '");
    return out_;
  }
};

TEST_F(Doctor, TellsWhetherACubinHasLines) {
  EXPECT_THAT(Examine("scale.cubin"),
              ContainsRegex("ok line tables .* has lines for its 1 kernel"));
  EXPECT_THAT(Examine("scale_plain.cubin"),
              ContainsRegex("FAILED line tables .* such as scale. Add -lineinfo"));
  EXPECT_EQ(Sh("warpline doctor scale_plain.cubin"), 1);
}

TEST_F(Doctor, NamesAFileThatItCannotRead) {
  folder_.Write("junk.cubin", "junk");
  EXPECT_THAT(Examine("junk.cubin"), ContainsRegex("FAILED line tables cannot read junk.cubin"));
  EXPECT_THAT(Examine("missing"), ContainsRegex("FAILED line tables cannot read missing: No such"));
}

TEST_F(Doctor, LooksInsideCompressedFatbinsAndNeverRunsAProgram) {
  if (Sh("type cuobjdump && type fatbinary") != 0) GTEST_SKIP() << "the toolkit is not on PATH";
  ASSERT_EQ(Sh(R"(for name in scale scale_plain; do
                    fatbinary -64 --compress-all --create=$name.fatbin \
                      --image3=kind=elf,sm=90,file="$BUILD/tests/cubins/$name.cubin"
                  done
                  echo 'touch ran' > script; chmod +x script)"),
            0);
  EXPECT_THAT(Examine("scale.fatbin"), ContainsRegex("ok line tables"));
  EXPECT_THAT(Examine("scale_plain.fatbin"), ContainsRegex("FAILED line tables"));
  EXPECT_THAT(Examine("script"), ContainsRegex("skipped line tables script holds no compiled"));
  EXPECT_FALSE(folder_.Names().contains("ran"));
}

TEST_F(Doctor, ACommandMovedWithoutItsLibrarySaysSo) {
  EXPECT_EQ(Sh("mkdir bin; cp \"$BUILD/bin/warpline\" bin; bin/warpline doctor"), 1);
  EXPECT_THAT(out_, ContainsRegex("FAILED +warpline .*libwarpline_inject.so"));
  EXPECT_EQ(Sh("ln -s \"$BUILD/bin/warpline\" link; ./link run true"), 0);
}

}  // namespace
}  // namespace warpline::cli
