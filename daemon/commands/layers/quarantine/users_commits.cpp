#include "commands/layers/quarantine/users_commits.h"

#include <fcntl.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

// The ledger is shared by the repository's daemons, and only ever appended to. Each line is "c NAME" for a
// value that a command gave to a ref, or "u NAME" for one of the user's that it replaced. A FETCH_HEAD that
// a command wrote is named by its time.
namespace cordon::quarantine {
namespace {

constexpr size_t max_questions = 100'000;

std::string ledger_of(const workspace::Workspace& workspace) {
  return workspace.repository_state_folder() + "/moved-refs-1";
}

bool is_object_name(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Of `packed-refs`, or what `git show-ref` prints.
std::map<std::string, std::string> parse_refs(std::string_view text, const std::string& common_dir) {
  std::map<std::string, std::string> refs;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view value = line.substr(0, line.find(' '));
    if (is_object_name(value) && value != line)
      refs.emplace(join_path(common_dir, line.substr(value.size() + 1)), value);
  }
  return refs;
}

}  // namespace

std::string UsersCommits::git(std::vector<std::string> arguments, std::string_view input) const {
  arguments.insert(arguments.begin(), {"-c", "log.showSignature=false", "-c", "log.follow=false"});
  const auto result = launcher_.run(
      {.arguments = std::move(arguments),
       .environment = {"GIT_NO_REPLACE_OBJECTS=1", "GIT_GRAFT_FILE=/dev/null", "GIT_LITERAL_PATHSPECS=1",
                       "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_FLUSH=1"},
       .input = input,
       .timeout = std::chrono::seconds(2)});
  return result ? result->output : "";
}

void UsersCommits::read_loose(const std::string& path, Refs& found) const {
  if (tree::type_at(path) == tree::Type::folder) {
    for (const tree::Entry& entry : tree::entries_in(path)) read_loose(join_path(path, entry.path), found);
    return;
  }
  const auto text = git_data::read_file(path, git_data::Symlinks::refuse, kib).value_or(std::nullopt);
  if (text && is_object_name(trim(*text)) && !path.ends_with(".lock")) found.emplace(path, trim(*text));
}

UsersCommits::Moves UsersCommits::read_refs() {
  const std::string common = workspace_.git_or_default().common_dir;
  Refs was;
  Refs now;
  for (const std::string& path : folders_.take_changes(common + "/refs")) {
    tree::extract_tree(loose_, path, [&](auto ref) { was.insert(std::move(ref)); });
    read_loose(path, now);
  }
  loose_.insert(now.begin(), now.end());

  const bool has_table = path_exists(common + "/reftable");
  const tree::Stamp stamp = tree::Stamp::at(common + (has_table ? "/reftable/tables.list" : "/packed-refs"));
  Refs was_packed;
  const bool is_repacked = std::exchange(packed_stamp_, stamp) != stamp;
  if (is_repacked) {
    const std::string text =
        has_table ? git({"show-ref"}, "")
                  : git_data::read_file(common + "/packed-refs", git_data::Symlinks::refuse, 1024 * mib)
                        .value_or(std::nullopt)
                        .value_or("");
    was_packed = std::exchange(packed_, parse_refs(text, common));
  }

  const auto value_in = [](const Refs& first, const Refs& second, const std::string& name) {
    return first.contains(name) ? first.at(name) : second.contains(name) ? second.at(name) : "";
  };
  Moves moves;
  const auto compare = [&](const Refs& named, bool is_loose) {
    for (const auto& [name, ignored] : named) {
      if (!is_loose && loose_.contains(name)) continue;
      std::pair move(value_in(was, is_repacked ? was_packed : packed_, name),
                     value_in(loose_, packed_, name));
      if (move.first != move.second) moves.emplace(name, std::move(move));
    }
  };
  compare(was, true);
  compare(now, true);
  compare(was_packed, false);
  if (is_repacked) compare(packed_, false);
  return moves;
}

void UsersCommits::read_ledger() {
  const Fd file(::open(ledger_of(workspace_).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || ::lseek(file.get(), static_cast<off_t>(ledger_read_), SEEK_SET) < 0) return;
  std::string text = read_all(file.get(), 1024 * mib).value_or("");
  text.resize(text.rfind('\n') + 1);
  ledger_read_ += text.size();
  for (const std::string_view line : split(text, '\n')) {
    if (line.size() > 2) (line.starts_with("u ") ? replaced_ : commands_).emplace(line.substr(2));
  }
}

std::string UsersCommits::fetch_head() const {
  return workspace_.git_or_default().git_dir + "/FETCH_HEAD";
}

/// Empty if there has been none.
std::string UsersCommits::name_of_last_fetch() const {
  struct stat status{};
  if (::lstat(fetch_head().c_str(), &status) != 0) return "";
  return fmt::format("FETCH_HEAD@{}", tree::nanoseconds_of(status.st_mtim));
}

/// A fetch that comes after a command's moves no ref, so only FETCH_HEAD shows it.
void UsersCommits::read_users_fetch() {
  const std::string name = name_of_last_fetch();
  if (name == last_fetch_) return;
  read_ledger();
  fetched_.clear();
  if (commands_.contains(name)) return;
  const std::string text =
      git_data::read_file(fetch_head(), git_data::Symlinks::refuse).value_or(std::nullopt).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (const std::string_view value = line.substr(0, line.find('\t')); is_object_name(value))
      fetched_.emplace(value);
  }
}

void UsersCommits::before_writers() {
  read_refs();
  read_users_fetch();
  last_fetch_ = name_of_last_fetch();
  has_writers_ = true;
}

Result<> UsersCommits::after_writer() {
  const Moves moves = read_refs();
  const std::string fetch = name_of_last_fetch();
  const bool has_fetched = std::exchange(last_fetch_, fetch) != fetch && !fetch.empty();
  if (moves.empty() && !has_fetched) return {};
  read_ledger();
  const auto is_known = [&](const std::string& value) {
    return value.empty() || commands_.contains(value) || replaced_.contains(value);
  };
  std::set<std::string> lines;
  std::set<std::string> given;
  for (const auto& [name, move] : moves) {
    if (!is_known(move.first)) lines.insert("u " + move.first + "\n");
    if (!is_known(move.second)) given.insert(move.second);
  }
  // A value that a ref had before stays the user's, as when a command makes a branch.
  for (const auto& [name, move] : moves) given.erase(move.first);
  for (const Refs* refs : {&loose_, &packed_}) {
    for (const auto& [name, value] : *refs) {
      if (given.contains(value) && !moves.contains(name)) given.erase(value);
    }
  }
  if (has_fetched) given.insert(fetch);
  for (const std::string& value : given) lines.insert("c " + value + "\n");
  if (lines.empty()) return {};
  TRY(make_private_folders(workspace_.repository_state_folder()));
  const Fd file(::open(ledger_of(workspace_).c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return fail_errno("cannot write {}", ledger_of(workspace_));
  return write_all(file.get(), join(std::vector(lines.begin(), lines.end()), ""));
}

std::set<UsersCommits::Entry> UsersCommits::hold(std::set<Entry> sought) {
  std::set<Entry> held;
  std::erase_if(sought, [](const Entry& entry) { return entry.first.contains('\n'); });
  if (sought.empty()) return held;
  if (!has_writers_) {
    read_refs();
    read_users_fetch();
  }
  read_ledger();
  std::set<std::string> tips = replaced_;
  for (const Refs* refs : {&loose_, &packed_}) {
    for (const auto& [name, value] : *refs) tips.insert(value);
  }
  std::erase_if(tips, [&](const std::string& tip) { return commands_.contains(tip); });
  tips.insert(fetched_.begin(), fetched_.end());
  if (tips.empty()) return held;

  std::set<std::string> paths;
  for (const auto& [path, id] : sought) paths.insert(path);
  const auto found = [&](std::string_view path, std::string_view name) {
    if (is_object_name(name)) held.insert(sought.extract(Entry(path, from_hex(name))));
  };
  std::string questions;
  std::vector<std::string_view> asked;
  for (const std::string& tip : tips) {
    if (asked.size() > max_questions) break;
    for (const std::string& path : paths) {
      questions += fmt::format("{}:{}\n", tip, path);
      asked.emplace_back(path);
    }
  }
  const std::string names = git({"cat-file", "--batch-check=%(objectname)"}, questions);
  const std::vector<std::string_view> lines = split(names, '\n');
  for (size_t i = 0; i < std::min(lines.size(), asked.size()); ++i) found(asked[i], lines[i]);
  if (sought.empty()) return held;

  // Each change is ":MODE MODE OLD NEW STATUS", a NUL, its path and a NUL.
  const std::string input = join(std::vector(tips.begin(), tips.end()), "\n") + "\n--\n" +
                            join(std::vector(paths.begin(), paths.end()), "\n") + "\n";
  const std::string log =
      git({"log", "--ignore-missing", "--stdin", "--full-history", "--root", "-m", "--raw", "-z",
           "--no-abbrev", "--no-renames", "--ignore-submodules=none", "--format="},
          input);
  const std::vector<std::string_view> fields = split(log, '\0');
  for (size_t i = 0; i + 2 < fields.size(); ++i) {
    const std::vector<std::string_view> words = split(trim(fields[i]), ' ');
    if (words.size() == 5 && words[0].starts_with(':')) found(fields[++i], words[3]);
  }
  return held;
}

}  // namespace cordon::quarantine
