#include <warpline/warpline.h>

// Prints the hotspots of a recording.
int main(int argc, char** argv) {
  const auto profile = warpline::Profile::Load(argc > 1 ? argv[1] : "");
  profile->WriteHotspots(std::cout);
  return profile ? 0 : 1;
}
