#include <fcntl.h>

#include <array>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>

#include "base/fd.h"
#include "base/io.h"
#include "harness.h"
#include "subjects.h"

namespace cordon::bench {
namespace {

/// A workspace that one patch takes from version 0 to version 1, and another takes back.
class PatchSubject {
 public:
  using Contents = std::function<std::string(const std::string& path, int version)>;

  PatchSubject(std::vector<std::string> paths, Contents contents)
      : paths_(std::move(paths)), contents_(std::move(contents)) {
    for (const std::string& path : paths_) project_.write(path, contents_(path, 0));
  }

  /// The patch that leaves each version.
  std::array<std::string, 2> patches;

  /// Timed at the client, through stdio.
  Side through_cordon(std::string name) {
    daemon_ = std::make_unique<support::Daemon>(project_);
    return side(std::move(name),
                [this] { return daemon_->call("apply_patch", {{"patch", patches.at(version_)}}).code(); });
  }

  support::Daemon& daemon() { return *daemon_; }

  /// The sync is made here, so that the peer pays for one process only.
  Side through_git() {
    project_.commit_all();
    return side("git apply, then fsync of each file", [this]() -> std::string {
      const auto git =
          support::run({"git", "apply"}, project_.environment, project_.workspace, patches.at(version_));
      for (const std::string& path : paths_) {
        const Fd file(::open(project_.path(path).c_str(), O_RDONLY | O_CLOEXEC));
        if (::fsync(file.get()) != 0) return "cannot sync " + path;
      }
      return git.status == 0 ? "ok" : git.errors;
    });
  }

 private:
  Side side(std::string name, const std::function<std::string()>& apply) {
    const auto run = [this, apply] {
      std::string answer = apply();
      version_ = 1 - version_;
      return answer;
    };
    const auto check_last_run = [this] {
      for (const std::string& path : paths_) {
        if (project_.read(path) != contents_(path, version_))
          throw std::runtime_error("wrong contents in " + path);
      }
    };
    return {std::move(name), run, check_last_run};
  }

  support::Project project_;
  std::vector<std::string> paths_;
  Contents contents_;
  std::unique_ptr<support::Daemon> daemon_;
  int version_ = 0;
};

/// Source files of 100 lines, 20 to a folder, and a unified diff that changes one line of each.
std::unique_ptr<PatchSubject> many_source_files(int count) {
  const auto line = [](int number, int version) {
    return fmt::format("int value_{} = compute(input, {});\n", number, number == 50 ? version : 0);
  };
  std::vector<std::string> paths(count);
  for (int i = 0; i < count; ++i) paths[i] = fmt::format("src/part{}/file{}.c", i / 20, i);
  auto subject = std::make_unique<PatchSubject>(paths, [line](const std::string& path, int version) {
    std::string text = "// " + path + "\n";
    for (int number = 2; number <= 100; ++number) text += line(number, version);
    return text;
  });
  for (const int from : {0, 1}) {
    for (const std::string& path : paths) {
      subject->patches.at(from) +=
          fmt::format("--- a/{0}\n+++ b/{0}\n@@ -49,3 +49,3 @@\n {1}-{2}+{3} {4}", path, line(49, 0),
                      line(50, from), line(50, 1 - from), line(51, 0));
    }
  }
  return subject;
}

/// All lines but the last are the same. The hunk has no line number, its context is a hundredth of the file,
/// and it matches only without indentation, so three levels of the ladder are searched.
std::unique_ptr<PatchSubject> one_repetitive_file(size_t bytes) {
  static constexpr std::string_view row = "\t0x00, 0x00, 0x00, 0x00, 0x00, \n";
  const size_t rows = bytes / row.size() - 1;
  auto subject = std::make_unique<PatchSubject>(std::vector<std::string>{"table.c"},
                                                [rows](const std::string&, int version) {
                                                  std::string text;
                                                  for (size_t i = 0; i < rows; ++i) text += row;
                                                  return text + fmt::format("{}\n", version);
                                                });
  for (const int from : {0, 1}) {
    std::string& patch = subject->patches.at(from) = "*** Begin Patch\n*** Update File: table.c\n@@\n";
    for (size_t i = 0; i < rows / 100; ++i) patch.append(" ").append(row.substr(1));
    patch += fmt::format("-{}\n+{}\n*** End Patch\n", from, 1 - from);
  }
  return subject;
}

void compare_patches() {
  const auto ours = many_source_files(200);
  const auto theirs = many_source_files(200);
  const auto medians = compare({.work = "a durable patch of 200 files",
                                .sides = {ours->through_cordon("cordon"), theirs->through_git()},
                                .rounds = 31});
  expect_at_most("patch of 200 files ÷ git apply and a sync", medians[0] / medians[1], 1.5);

  const auto growth = [](const std::string& work, PatchSubject& large, PatchSubject& small) {
    compare_growth(work, large.through_cordon("ten times the work"), small.through_cordon("the usual size"),
                   7);
    print_peaks(large.daemon(), small.daemon());
  };
  growth("files in a patch: 2,000 and 200", *many_source_files(2000), *ours);
  growth("patched file: 64 and 6.4 MiB of near-identical lines", *one_repetitive_file(64 * mib),
         *one_repetitive_file(64 * mib / 10));
}

const Group patch_group("patch", compare_patches);

}  // namespace
}  // namespace cordon::bench
