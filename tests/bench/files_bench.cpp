#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <stdexcept>

#include <fmt/core.h>

#include "base/file_lock.h"
#include "base/io.h"
#include "base/text.h"
#include "subjects.h"

namespace cordon::bench {
namespace {

struct Query {
  std::string_view kind;
  std::string_view text;
  bool regex = false;
  bool case_sensitive = false;
};

/// Each has fewer matches than a page holds, so neither side stops early.
constexpr auto queries = std::to_array<Query>({
    {"a literal", "PTRACE_O_EXITKILL", false, true},
    {"a case-insensitive literal", "landlock_ruleset_attr", false, false},
    {"a regex with an inner literal", R"([A-Z]+_SECCOMP_[A-Z]+)", true, true},
    {"a regex without one", R"([a-z]{5}[0-9]{5}[A-Z]{5})", true, true},
});

/// ripgrep, told to choose the files that Cordon chooses.
std::vector<std::string> ripgrep(std::initializer_list<std::string> more) {
  const char* program = std::getenv("CORDON_BENCH_RIPGREP");
  if (program == nullptr) throw std::runtime_error("CORDON_BENCH_RIPGREP is not set. Use ./dev bench");
  std::vector<std::string> words{program, "--hidden", "--no-ignore-dot", "--glob=!.git"};
  words.insert(words.end(), more);
  return words;
}

std::string sorted_lines(std::vector<std::string> lines) {
  std::ranges::sort(lines);
  return fmt::format("{} lines\n{}", lines.size(), join(lines, "\n"));
}

/// The first `fields` colon-separated fields of each line, without the leading "./".
std::string digest_ripgrep(const std::string& output, size_t fields) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(output, '\n')) {
    if (line.empty()) continue;
    const size_t end = fields == 1 ? line.size() : line.find(':', line.find(':') + 1);
    lines.emplace_back(line.substr(2, end - 2));
  }
  return sorted_lines(std::move(lines));
}

Side search_in(std::string name, support::Daemon& daemon, const Query& query, std::string_view path = ".") {
  const boost::json::object arguments{{"query", query.text},
                                      {"regex", query.regex},
                                      {"case_sensitive", query.case_sensitive},
                                      {"path", path}};
  return {.name = std::move(name),
          .run = [&daemon, arguments] { return call_unparsed(daemon.process(), "search_text", arguments); },
          .digest =
              [](const std::string& response) {
                const support::Reply reply = reply_in(response);
                std::vector<std::string> lines;
                for (const boost::json::value& match : reply.at("matches").as_array()) {
                  lines.push_back(fmt::format("{}:{}", match.at("path").as_string().c_str(),
                                              match.at("line").as_int64()));
                }
                return sorted_lines(std::move(lines));
              }};
}

/// Follows the pages to the end. They are parsed outside the timing, as ripgrep's lines are.
Side listing_in(support::Daemon& daemon) {
  const auto run = [&daemon] {
    boost::json::object arguments{{"max_results", 100'000}};
    std::string pages;
    for (;;) {
      std::string page = call_unparsed(daemon.process(), "list_files", arguments);
      // The next action is at the end of a page.
      constexpr std::string_view marker = R"("cursor":")";
      const size_t at = page.find(marker, page.size() - std::min(page.size(), 16 * kib));
      if (at != std::string::npos) {
        const size_t start = at + marker.size();
        arguments["cursor"] = page.substr(start, page.find('"', start) - start);
      }
      pages = pages.empty() ? std::move(page) : std::move(pages) + '\n' + page;
      if (at == std::string::npos) return pages;
    }
  };
  const auto digest = [](const std::string& pages) {
    std::vector<std::string> paths;
    for (const std::string_view page : split(pages, '\n')) {
      if (page.empty()) continue;
      const support::Reply reply = reply_in(std::string(page));
      for (const boost::json::value& file : reply.at("files").as_array()) {
        if (file.at("type") == "file") paths.emplace_back(file.at("path").as_string());
      }
    }
    return sorted_lines(std::move(paths));
  };
  return {.name = "cordon", .run = run, .digest = digest};
}

/// A scratch copy of each tree, and a daemon for it.
void for_each_tree(
    const std::function<void(const std::string&, const support::Project&, support::Daemon&)>& body) {
  const char* linux_source = std::getenv("CORDON_BENCH_LINUX");
  if (linux_source == nullptr) throw std::runtime_error("CORDON_BENCH_LINUX is not set. Use ./dev bench");
  for (const auto& [name, folder] : {std::pair("/usr/include", "/usr/include"), {"Linux", linux_source}}) {
    support::Project project;
    project.environment["TREE"] = folder;
    // Debian adds a rule to Linux that ignores everything. Only in a repository does ripgrep read the others.
    project.sh(R"(cp -r "$TREE"/. . && git init -q && touch .gitignore && sed -i '/^\/\*$/d' .gitignore)");
    // So that every query has an answer, in each corner of the tree.
    project.sh(R"(find . -type f -name '*.h' | sort | sed -n '1~1000p' | while read -r f; do
      echo 'PTRACE_O_EXITKILL Landlock_Ruleset_Attr A_SECCOMP_B plant12345PLANT' >> "$f"; done)");
    project.sh("sync -f .");
    support::Daemon daemon(project);
    // So that the history has its first baseline before anything is timed.
    daemon.exec("true");
    body(name, project, daemon);
  }
}

std::string index_folder(const support::Project& project, support::Daemon& daemon) {
  daemon.call("list_dir");
  return std::string(trim(project.sh("dirname \"$(find ~ -name patch.lock)\""))) + "/search";
}

/// Takes the place of a daemon that is building the index, so that no other does.
FileLock keep_from_indexing(const support::Project& project, support::Daemon& daemon) {
  const std::string folder = index_folder(project, daemon);
  project.sh("mkdir -p " + folder);
  return FileLock::on_folder(folder).value();
}

Side ripgrep_search(const support::Project& project, const Query& query) {
  const auto words = ripgrep({"--line-number", query.case_sensitive ? "-s" : "-i",
                              query.regex ? "--no-unicode" : "-F", std::string(query.text), "."});
  return {.name = "ripgrep",
          .run = [&project, words] { return spawn_and_wait(words, project, 1); },
          .digest = [](const std::string& output) { return digest_ripgrep(output, 2); }};
}

/// Each search is the first of a new daemon.
void add_first_searches(const std::string& tree, const support::Project& project,
                        std::vector<double>& ratios) {
  std::optional<support::Daemon> daemon(project);
  const FileLock no_index = keep_from_indexing(project, *daemon);
  for (const Query& query : queries) {
    Side ours = search_in("cordon", *daemon, query);
    ours.run = [&] { return search_in("", *daemon, query).run(); };
    // A command waits for all that a daemon does when it starts.
    ours.prepare = [&] { daemon.emplace(project).exec("true"); };
    ours.digest = [&, digest = ours.digest](const std::string& response) {
      daemon.reset();
      return digest(response);
    };
    const auto medians = compare({.work = fmt::format("the first search_text in {}: {}", tree, query.kind),
                                  .sides = {ours, ripgrep_search(project, query)},
                                  .rounds = 5});
    ratios.push_back(medians[0] / medians[1]);
    daemon.emplace(project);
  }
}

/// A search starts the build, which holds the folder's lock until it is done.
void wait_for_index(const support::Project& project, support::Daemon& daemon) {
  const std::string folder = index_folder(project, daemon);
  search_in("", daemon, queries[0]).run();
  const double took = milliseconds_of([&] {
    if (!support::eventually([&] { return project.sh("ls " + folder).contains(".segment"); }))
      throw std::runtime_error("no index was built");
    FileLock::on_folder(folder, {.timeout = no_deadline}).value();
  });
  const auto bytes_in = [&](const std::string& path) {
    return std::stod(project.sh("du -sb --exclude=.git " + path));
  };
  fmt::print("the index took {:.1f} s to build, and has {:.0f} MB\n", took / 1000, bytes_in(folder) / 1e6);
  expect_at_most("the index on disk ÷ the tree", bytes_in(folder) / bytes_in("."), 0.25);
}

double geometric_mean(const std::vector<double>& ratios) {
  double sum = 0;
  for (const double ratio : ratios) sum += std::log(ratio);
  return std::exp(sum / static_cast<double>(ratios.size()));
}

void compare_searches() {
  std::vector<double> first;
  std::vector<double> repeated;
  double peak_mb = 0;
  for_each_tree([&](const std::string& tree, const support::Project& project, support::Daemon& daemon) {
    add_first_searches(tree, project, first);
    wait_for_index(project, daemon);
    for (const Query& query : queries) {
      const auto medians =
          compare({.work = fmt::format("a repeated search_text in {}: {}", tree, query.kind),
                   .sides = {search_in("cordon", daemon, query), ripgrep_search(project, query)},
                   .rounds = 7});
      repeated.push_back(medians[0] / medians[1]);
    }
    const std::string peak =
        project.sh(fmt::format("awk '/VmHWM/ {{print $2}}' /proc/{}/status", daemon.process().pid()));
    peak_mb = std::max(peak_mb, std::stod(peak) * 1024 / 1e6);
  });
  expect_at_most("the first search ÷ ripgrep, geometric mean", geometric_mean(first), 1);
  expect_at_most("a repeated search ÷ ripgrep, geometric mean", geometric_mean(repeated), 0.15);
  expect_at_most("a repeated search, the worst query ÷ ripgrep", std::ranges::max(repeated), 1);
  expect_at_most("peak MB of a daemon that indexes and searches Linux", peak_mb, 100);
}

void compare_listings() {
  for_each_tree([](const std::string& tree, const support::Project& project, support::Daemon& daemon) {
    const Side theirs{.name = "rg --files",
                      .run = [&] { return spawn_and_wait(ripgrep({"--files", "."}), project); },
                      .digest = [](const std::string& output) { return digest_ripgrep(output, 1); }};
    const auto medians =
        compare({.work = "list_files in " + tree, .sides = {listing_in(daemon), theirs}, .rounds = 11});
    expect_at_most(fmt::format("listing of {} ÷ rg --files", tree), medians[0] / medians[1], 1);
  });
}

void compare_reads() {
  const support::Project project;
  make_real_repository(project);
  write_log_file(project, "ten.txt", 10'000);
  const std::string peer = npm_peer("@modelcontextprotocol/server-filesystem/dist/index.js");
  const auto start_peer = [&](std::optional<support::Child>& server) {
    server.emplace(std::vector<std::string>{"node", peer, project.workspace}, project.environment, "/");
  };
  const auto greet = [](support::Child& server) {
    server.write(R"({"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25",)"
                 R"("capabilities":{},"clientInfo":{"name":"bench","version":"1"}}})"
                 "\n");
    return server.read_line();
  };
  const auto version = [](const std::string& response) {
    return std::string(reply_in(response).result().at("protocolVersion").as_string());
  };
  std::optional<support::Daemon> daemon;
  std::optional<support::Child> server;
  const auto starts = compare({.work = "from starting the server to its answer to initialize",
                               .sides = {{"cordon", [&] { return greet(daemon.emplace(project).process()); },
                                          [&] { daemon.reset(); }, version},
                                         {"server-filesystem",
                                          [&] {
                                            start_peer(server);
                                            return greet(*server);
                                          },
                                          [&] { server.reset(); }, version}},
                               .rounds = 21,
                               .pause = std::chrono::milliseconds(200)});
  expect_at_most("first answer ÷ server-filesystem", starts[0] / starts[1], 0.05);
  const support::Project small;
  small.write("README.md", "A project of one file.\n");
  small.commit_all();
  std::optional<support::Daemon> in_small;
  const auto small_starts =
      compare({.work = "the same in a project of one file",
               .sides = {{"cordon", [&] { return greet(in_small.emplace(small).process()); },
                          [&] { in_small.reset(); }, version}},
               .rounds = 21,
               .pause = std::chrono::milliseconds(200)});
  expect_at_most("first answer in a small project, ms", small_starts[0], 20);

  const auto content = [](const std::string& response) { return reply_in(response).str("content"); };
  const boost::json::object relative{{"path", "ten.txt"}};
  const boost::json::object absolute{{"path", project.path("ten.txt")}};
  // The floor: what the client, the pipes and the scheduler cost for an answer of this size.
  project.write("answer", call_unparsed(daemon->process(), "read_file", relative) + "\n");
  support::Child replay({"python3", "-c",
                         "import os; answer = open('answer', 'rb').read()\n"
                         "while os.read(0, 4096): os.write(1, answer)"},
                        project.environment, project.workspace);
  compare(
      {.work = "read_file of 10 KB",
       .sides =
           {{"cordon", [&] { return call_unparsed(daemon->process(), "read_file", relative); }, {}, content},
            {"server-filesystem",
             [&] { return call_unparsed(*server, "read_text_file", absolute); },
             {},
             content},
            {"Cordon's answer, replayed",
             [&] { return call_unparsed(replay, "read_file", relative); },
             {},
             content}},
       .rounds = 2000,
       .burst = 50});
}

void compare_file_growth() {
  const support::Project project;
  project.sh("for i in 0 1 2 3 4 5 6 7 8 9; do mkdir -p all; cp -r /usr/include/c++ all/$i; done; sync -f .");
  {
    support::Daemon large(project);
    support::Daemon small(project);
    const FileLock no_index = keep_from_indexing(project, large);
    const Query absent{"", "no such words anywhere"};
    compare_growth("files searched: ten copies of the C++ headers and one",
                   search_in("ten", large, absent, "all"), search_in("one", small, absent, "all/0"), 21);
    print_peaks(large, small);
  }
  write_log_file(project, "large.log", 100'000'000);
  write_log_file(project, "small.log", 10'000'000);
  support::Daemon large(project);
  support::Daemon small(project);
  const auto first_page = [](support::Daemon& daemon, const std::string& path) {
    return Side{
        .name = path,
        .run = [&daemon, path] { return call_unparsed(daemon.process(), "read_file", {{"path", path}}); },
        .digest = [](const std::string& response) { return reply_in(response).str("content"); }};
  };
  compare_growth("file read: the first page and the hash of 100 and 10 MB", first_page(large, "large.log"),
                 first_page(small, "small.log"), 11);
  print_peaks(large, small);
}

const Group search_group("search", compare_searches);
const Group list_group("list", compare_listings);
const Group read_group("read", compare_reads);
const Group growth_group("growth", compare_file_growth);

}  // namespace
}  // namespace cordon::bench
