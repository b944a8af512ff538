#include <algorithm>
#include <new>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "recording/file.h"
#include "recording/merge.h"
#include "recording/open.h"
#include "recording/read_tables.h"

namespace warpline::recording {
namespace {

absl::Status CannotRead(const std::filesystem::path& path, const absl::Status& why) {
  return {why.code(), absl::StrCat("cannot read ", path.string(), ": ", why.message())};
}

struct Contents {
  Recording recording;
  std::vector<std::string> parts;
};

absl::StatusOr<Contents> LoadContents(const std::filesystem::path& path,
                                      decltype(&WithRecordingFile) open) {
  Contents contents;
  const absl::Status status = open(path, [&](Database& db, uint32_t version) {
    try {
      contents = {};
      contents = {ReadRecording(db, version), ReadParts(db, version)};
    } catch (const std::bad_alloc&) {
      db.Check(SQLITE_NOMEM);
    }
  });
  if (!status.ok()) return CannotRead(path, status);
  return contents;
}

// The files that `parts` names, each once. A name that leads out of the folder is ignored.
std::set<std::filesystem::path> PartFiles(const std::filesystem::path& path,
                                          const std::vector<std::string>& parts) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::canonical(path, error).parent_path();
  std::set<std::filesystem::path> places;
  for (const std::string& part : parts) {
    std::filesystem::path place = std::filesystem::canonical(folder / part, error);
    if (error || place == folder) continue;
    if (*place.lexically_relative(folder).begin() != "..") places.insert(std::move(place));
  }
  std::set<std::filesystem::path> files;
  for (const std::filesystem::path& place : places) {
    if (!std::filesystem::is_directory(place, error)) files.insert(place);
    for (std::filesystem::path& file : ListRecordings(place)) files.insert(std::move(file));
  }
  return files;
}

}  // namespace

absl::StatusOr<Recording> Load(const std::filesystem::path& path) {
  std::error_code absent;
  const bool is_pipe = std::filesystem::is_fifo(path, absent);
  absl::StatusOr<Contents> whole =
      LoadContents(path, is_pipe ? WithRecordingPipe : WithRecordingFile);
  if (!whole.ok()) return whole.status();
  // Parts lie beside the file, and a pipe does not say where that is.
  if (is_pipe) whole->parts.clear();
  for (const std::filesystem::path& file : PartFiles(path, whole->parts)) {
    // A part is never read as a pipe, which could wait for ever. Its own parts are not followed.
    absl::StatusOr<Contents> part = LoadContents(file, WithRecordingFile);
    if (part.ok()) {
      Merge(whole->recording, std::move(part->recording));
    } else {
      whole->recording.problems.insert({kUnreadablePart, std::string(part.status().message())});
    }
  }
  return std::move(whole->recording);
}

absl::StatusOr<Recording> FromBytes(std::string bytes) {
  Recording recording;
  const absl::Status status = WithRecordingImage(
      bytes, [&](Database& db, uint32_t version) { recording = ReadRecording(db, version); });
  if (!status.ok()) return status;
  return recording;
}

absl::StatusOr<Recording> LoadAll(const std::vector<std::string>& paths,
                                  absl::FunctionRef<void(size_t)> on_file) {
  Recording all;
  std::map<uint64_t, size_t> file_of_process;
  for (size_t i = 0; i < paths.size(); ++i) {
    absl::StatusOr<Recording> one = Load(paths[i]);
    if (!one.ok()) return one.status();
    for (const auto& [id, process] : one->processes) {
      const auto [first, is_new] = file_of_process.emplace(id, i);
      if (is_new) continue;
      return absl::InvalidArgumentError(
          absl::StrCat(paths[first->second], " and ", paths[i], " hold the same process (pid ",
                       process.info.pid, "), which would count twice; leave one out"));
    }
    Merge(all, *std::move(one));
    on_file(i + 1);
  }
  return all;
}

absl::StatusOr<std::map<uint64_t, ProcessInfo>> LoadProcesses(const std::filesystem::path& path) {
  std::map<uint64_t, ProcessInfo> infos;
  const absl::Status status = WithRecordingFile(path, [&](Database& db, uint32_t version) {
    infos.clear();
    for (auto& [id, process] : ReadProcesses(db, version)) infos[id] = std::move(process.info);
  });
  if (!status.ok()) return CannotRead(path, status);
  return infos;
}

std::vector<std::filesystem::path> ListRecordings(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".wlp") files.push_back(entry->path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace warpline::recording
