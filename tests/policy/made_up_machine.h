#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/path.h"
#include "policy/judge.h"

namespace cordon::policy {

/// A filesystem that exists only as a table. Nothing that is judged against it is ever run.
class MadeUpMachine final : public Surroundings {
 public:
  MadeUpMachine() {
    for (const char* path :
         {"/p/ws/src/main.c", "/p/ws/src/deep/x.c", "/p/ws/src/__pycache__/x.pyc", "/p/ws/README.md",
          "/p/ws/a.o", "/p/ws/build/app", "/p/ws/node_modules/x/index.js", "/p/ws/.git/HEAD",
          "/p/ws/nested/.git/HEAD", "/p/ws/linked/.git", "/p/ws/linked/nested/.git/HEAD", "/p/ws/bare/HEAD",
          "/p/other/notes.txt", "/p/other/tool", "/usr/bin/python3", "/etc/os-release", "/tmp/kept"}) {
      add(path, {.kind = Entry::Kind::file});
    }
    for (const auto& [path, target] :
         std::map<std::string, std::string>{{"/p/ws/out", "/p/other"},
                                            {"/p/ws/note", "../other/notes.txt"},
                                            {"/p/ws/inner", "src"},
                                            {"/p/ws/meta", ".git"},
                                            {"/p/ws/loop", "loop"},
                                            {"/p/ws/cached", "/tmp/private"},
                                            {"/p/ws/build/source", "../src"},
                                            {"/p/ws/.venv/bin/python", "/usr/bin/python3"}}) {
      add(path, {Entry::Kind::symlink, target});
    }
  }

  const std::string& workspace() const override { return workspace_; }

  Entry inspect(const std::string& path) const override {
    ++questions;
    const auto found = entries_.find(path);
    return found == entries_.end() ? Entry{} : found->second;
  }

  std::optional<std::vector<std::string>> names_in(const std::string& folder) const override {
    std::vector<std::string> names;
    for (const auto& entry : entries_) {
      if (parent_path(entry.first) == folder) names.emplace_back(base_name(entry.first));
    }
    return names;
  }

  bool is_visible(const std::string& path) const override {
    return is_within(path, "/usr") || is_within(path, "/etc") || is_within(path, workspace_);
  }

  std::string home() const override { return "/home/user"; }

  bool is_private(const std::string& path) const override {
    return has_private_folders && (is_within(path, "/tmp") || is_within(path, home()));
  }

  bool is_too_large_to_keep(std::string_view path) const override { return path.ends_with(".iso"); }

  bool is_rebuildable(std::string_view path) const override {
    for (const std::string_view name : path_components(path)) {
      if (name == "build" || name == "node_modules" || name == "__pycache__" || name == "dist") return true;
    }
    return path.ends_with(".o");
  }

  std::vector<Remote> git_remotes() const override { return remotes; }

  std::vector<Remote> remotes{{"origin", "https://example.com/app.git"}};
  bool has_private_folders = false;
  mutable size_t questions = 0;

 private:
  void add(std::string path, Entry entry) {
    for (entries_[path] = std::move(entry); path != "/"; entries_[path].kind = Entry::Kind::folder) {
      path = std::string(parent_path(path));
    }
  }

  std::string workspace_ = "/p/ws";
  std::map<std::string, Entry> entries_;
};

}  // namespace cordon::policy
