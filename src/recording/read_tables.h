// Turns the rows of a .wlp file into a Recording. Errors are left in the Database.

#ifndef WARPLINE_RECORDING_READ_TABLES_H_
#define WARPLINE_RECORDING_READ_TABLES_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "recording/database.h"
#include "recording/recording.h"

namespace warpline::recording {

Recording ReadRecording(Database& db, uint32_t version);
std::map<uint64_t, Process> ReadProcesses(Database& db, uint32_t version);
std::vector<std::string> ReadParts(Database& db, uint32_t version);

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_READ_TABLES_H_
