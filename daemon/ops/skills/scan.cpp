#include "ops/skills/scan.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"
#include "ops/skills/front_matter.h"

namespace cordon::skills {
namespace {

/// Skills may be sorted into folders, such as "team/backend/NAME".
constexpr size_t max_skill_depth = 4;
constexpr size_t max_resource_depth = 16;
constexpr size_t max_entries_of_skill = 2'000;
// These hold for each root, so that one root cannot crowd out another.
constexpr size_t max_searched_entries = 10'000;
constexpr size_t max_text_of_root = 64 * mib;
constexpr size_t max_resource_entries_of_root = 100'000;
constexpr size_t max_resource_bytes_of_root = 512 * mib;

constexpr auto litter_names =
    std::to_array<std::string_view>({".git", ".DS_Store", ".venv", "__pycache__", "node_modules"});

std::string digest_of(const Skill& skill) {
  Sha256 hash;
  hash.update(sha256_hex(skill.text));
  for (const Resource& resource : skill.resources) hash.update(resource.path + '\0' + resource.sha256);
  return hash.finish();
}

class RootScanner {
 public:
  RootScanner(const std::shared_ptr<const Root>& root, std::span<const std::shared_ptr<const Root>> all_roots,
              const workspace::ReadCheck& read_check, Scan& scan)
      : root_(root), all_roots_(all_roots), read_check_(read_check), scan_(scan) {}

  void search(const std::string& path, size_t depth) {
    const auto folder = root_->open(path);
    if (!folder) {
      if (folder.error().code != Code::symlink_escape || !leads_to_a_root(path))
        add_problem(finding_at(path, folder.error()));
      return;
    }
    if (!S_ISDIR(folder->status.st_mode) || !searched_.insert(folder->resolved).second) return;
    const auto names = Root::list(*folder);
    if (!names) return add_problem(finding_at(path, names.error()));
    if (std::ranges::count(*names, skill_file_name) > 0) return add_skill(folder->resolved);

    for (const std::string& name : *names) {
      const std::string inner = join_path(folder->resolved, name);
      if (is_spent()) return;
      if (++searched_entries_; is_spent()) {
        return add_problem({shown(inner), 0, "ROOT_TOO_LARGE",
                            "The root holds too much, so it was not searched from here on."});
      }
      if (equals_ignoring_case(name, skill_file_name)) {
        add_problem({shown(inner), 0, "SKILL_FILE_MISSING",
                     "The file must be called SKILL.md, in that letter case."});
      } else if (depth < max_skill_depth && !is_litter(name)) {
        search(inner, depth + 1);
      }
    }
  }

 private:
  std::string shown(const std::string& path) const { return join_path(root_->label(), path); }

  formats::Finding finding_at(const std::string& path, const Error& error) const {
    const std::string_view code =
        error.code == Code::output_too_large ? "FILE_TOO_LARGE" : describe(error.code).name;
    return {shown(path), 0, std::string(code), error.message};
  }

  void add_problem(const formats::Finding& finding) {
    scan_.problems.push_back(finding);
    scan_.findings.push_back(finding);
  }

  bool is_spent() const { return searched_entries_ > max_searched_entries; }

  bool leads_to_a_root(const std::string& path) const {
    const auto target = real_path(join_path(root_->host_path(), path));
    return target && std::ranges::any_of(all_roots_, [&](const auto& other) {
             return other != root_ && is_within(*target, other->host_path());
           });
  }

  Result<std::string> read_skill_file(const std::string& path) {
    if (text_bytes_ > max_text_of_root)
      return fail(Code::output_too_large, "Its root has more than {} MiB of skills.", max_text_of_root / mib);
    const workspace::Opened file = TRY(root_->open(path));
    std::string bytes = TRY(root_->read(file, max_definition_bytes, read_check_));
    text_bytes_ += bytes.size();
    return bytes;
  }

  void add_skill(const std::string& folder) {
    const std::string path = join_path(folder, skill_file_name);
    ++scan_.checked_files;
    const auto bytes = read_skill_file(path);
    if (!bytes) return add_problem(finding_at(path, bytes.error()));
    ParsedSkill parsed = parse_skill_file(*bytes, base_name(join_path(root_->host_path(), folder)));
    for (formats::Finding& finding : parsed.findings) {
      finding.path = shown(path);
      scan_.findings.push_back(finding);
    }
    if (!parsed.skill) return scan_.problems.push_back(parsed.findings.front());

    Skill skill{std::move(*parsed.skill), root_, folder};
    skill_entries_ = 0;
    std::vector<std::string> ancestors;
    add_resources(skill, ".", ancestors);
    std::ranges::sort(skill.resources, {}, &Resource::path);
    skill.digest = digest_of(skill);
    std::ranges::copy(skill.left_out, std::back_inserter(scan_.findings));
    scan_.skills.push_back(std::move(skill));
  }

  void add_resources(Skill& skill, const std::string& path, std::vector<std::string>& ancestors) {
    if (const Result<> added = try_resources(skill, path, ancestors); !added)
      skill.left_out.push_back(finding_at(join_path(skill.folder, path), added.error()));
  }

  /// `ancestors` are the folders above `path`, as resolved.
  Result<> try_resources(Skill& skill, const std::string& path, std::vector<std::string>& ancestors) {
    if (!is_utf8(path)) return fail(Code::unsupported_encoding, "Its name is not UTF-8.");
    workspace::Opened opened = TRY(root_->open(join_path(skill.folder, path)));
    if (!S_ISDIR(opened.status.st_mode)) {
      const std::string bytes = TRY(root_->read(opened, max_resource_bytes, read_check_));
      resource_bytes_ += bytes.size();
      if (path == codex_policy_path && codex_policy_says_manual(bytes)) skill.is_manual = true;
      skill.resources.push_back(
          {path, bytes.size(), sha256_hex(bytes), (opened.status.st_mode & S_IXUSR) != 0});
      return {};
    }
    const auto is_below_it = [&](const std::string& above) {
      return opened.resolved == "." || is_within(above, opened.resolved);
    };
    if (std::ranges::any_of(ancestors, is_below_it))
      return fail(Code::not_found, "It leads into a symlink loop.");
    if (ancestors.size() > max_resource_depth)
      return fail(Code::output_too_large, "It lies more than {} folders deep.", max_resource_depth);
    const std::vector<std::string> names = TRY(Root::list(opened));
    opened.fd.reset();

    ancestors.push_back(opened.resolved);
    for (const std::string& name : names) {
      const std::string inner = join_path(path, name);
      if (skill_entries_ > max_entries_of_skill) break;
      if (inner == skill_file_name || is_litter(name)) continue;
      if (++skill_entries_ <= max_entries_of_skill && ++resource_entries_ <= max_resource_entries_of_root &&
          resource_bytes_ <= max_resource_bytes_of_root) {
        add_resources(skill, inner, ancestors);
        continue;
      }
      skill_entries_ = max_entries_of_skill + 1;
      skill.left_out.push_back(
          {shown(join_path(skill.folder, inner)), 0, "SKILL_TOO_LARGE",
           "The skill or its root holds too much, so the files from here on are left out."});
    }
    ancestors.pop_back();
    return {};
  }

  const std::shared_ptr<const Root>& root_;
  std::span<const std::shared_ptr<const Root>> all_roots_;
  const workspace::ReadCheck& read_check_;
  Scan& scan_;
  std::set<std::string> searched_;
  size_t searched_entries_ = 0;
  size_t text_bytes_ = 0;
  size_t skill_entries_ = 0;
  size_t resource_entries_ = 0;
  size_t resource_bytes_ = 0;
};

}  // namespace

bool is_litter(std::string_view name) {
  return std::ranges::count(litter_names, name) > 0;
}

std::string Skill::source() const {
  return join_path(root->label(), folder);
}

void scan_root(const std::shared_ptr<const Root>& root, const std::string& start,
               std::span<const std::shared_ptr<const Root>> all_roots, const workspace::ReadCheck& read_check,
               Scan& scan) {
  RootScanner(root, all_roots, read_check, scan).search(start, 0);
}

}  // namespace cordon::skills
