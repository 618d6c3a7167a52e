#include "ops/skills/detection/evidence.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "ops/skills/detection/imports.h"

namespace cordon::detection {
namespace {

using Found = std::vector<Evidence>;

class Inquiry {
 public:
  Inquiry(const Part& part, std::string_view checkout, Survey& survey)
      : part_(part), checkout_(checkout), survey_(survey) {}

  Result<Found> find(const Condition& condition) {
    switch (condition.kind) {
      case Condition::Kind::all_of:
      case Condition::Kind::any_of:
        return in_group(condition);
      case Condition::Kind::file:
        return by_name(condition, part_.files);
      case Condition::Kind::manifest:
        return by_name(condition, survey_.folder(part_.project).paths);
      case Condition::Kind::dependency:
        return by_dependency(condition);
      case Condition::Kind::content:
        return by_content(condition, part_.files);
      case Condition::Kind::owning_content:
        return by_content(condition, *TRY(survey_.files_of(part_.project)));
      case Condition::Kind::source_import:
        break;
    }
    return by_import(condition);
  }

 private:
  Result<Found> in_group(const Condition& group) {
    Found all;
    for (const Condition& condition : group.parts) {
      Found some = TRY(find(condition));
      if (some.empty() == (group.kind == Condition::Kind::all_of)) return some;
      std::ranges::move(some, std::back_inserter(all));
    }
    return all;
  }

  /// A glob is tried on the path from the project and on that from the checkout.
  bool admits(const Condition& condition, std::string_view path) const {
    const auto ends_it = [&](std::string_view extension) {
      return path.size() > extension.size() &&
             equals_ignoring_case(path.substr(path.size() - extension.size()), extension);
    };
    if (!condition.extensions.empty() && std::ranges::none_of(condition.extensions, ends_it)) return false;
    return !condition.glob || condition.glob->admits(relative_to(path, part_.project), false) ||
           (part_.project != checkout_ && is_within(path, checkout_) &&
            condition.glob->admits(relative_to(path, checkout_), false));
  }

  Found by_name(const Condition& condition, const std::vector<std::string>& paths) const {
    const auto found = std::ranges::find_if(paths, [&](const auto& path) { return admits(condition, path); });
    if (found == paths.end()) return {};
    return {
        {*found, 0, condition.kind == Condition::Kind::manifest ? "is at the top of the project" : "exists"}};
  }

  Found by_dependency(const Condition& condition) {
    for (const auto& [path, manifest] : survey_.folder(part_.project).manifests) {
      for (const Mention& listed : manifest.dependencies) {
        if (std::ranges::any_of(condition.values,
                                [&](const auto& name) { return is_dependency(listed.name, name); }))
          return {{path, listed.line, "depends on " + excerpt(listed.name)}};
      }
    }
    return {};
  }

  Found by_content(const Condition& condition, const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      if (!admits(condition, path)) continue;
      const std::string text = survey_.text_of(path).value_or("");
      for (const std::string& wanted : condition.values) {
        const size_t at = text.find(wanted);
        if (at == std::string::npos) continue;
        const size_t line = std::ranges::count(std::string_view(text).substr(0, at), '\n') + 1;
        return {{path, line, fmt::format("contains \"{}\"", excerpt(wanted))}};
      }
    }
    return {};
  }

  Found by_import(const Condition& condition) {
    for (const std::string& path : part_.files) {
      if (!admits(condition, path)) continue;
      for (const Mention& imported : survey_.imports_of(path)) {
        if (std::ranges::any_of(condition.values, [&](const auto& module) {
              return is_part_of_module(imported.name, module);
            })) {
          return {{path, imported.line, "imports " + excerpt(imported.name)}};
        }
      }
    }
    return {};
  }

  const Part& part_;
  std::string_view checkout_;
  Survey& survey_;
};

}  // namespace

Result<std::vector<Evidence>> find_evidence(const Condition& condition, const Part& part,
                                            std::string_view checkout, Survey& survey) {
  return Inquiry(part, checkout, survey).find(condition);
}

}  // namespace cordon::detection
