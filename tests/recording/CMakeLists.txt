warpline_test(recording
  SOURCES bad_file_test.cc file_test.cc merge_test.cc random_recording.cc versions_test.cc
    writer_test.cc
  USES warpline_recording)
