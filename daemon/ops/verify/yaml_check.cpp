#include <algorithm>
#include <atomic>
#include <utility>

#include "base/text.h"
#include "ops/formats/yaml.h"
#include "ops/verify/check.h"
#include "ops/verify/parallel.h"
#include "ops/verify/selection.h"
#include "workspace/root/patch_lock.h"

namespace cordon::verify {
namespace {

bool is_yaml_name(std::string_view path) {
  const std::string_view extension = path.substr(std::min(path.rfind('.'), path.size()));
  return equals_ignoring_case(extension, ".yaml") || equals_ignoring_case(extension, ".yml");
}

constexpr FileKind yaml_kind{"YAML", is_yaml_name, formats::max_yaml_bytes};

}  // namespace

Result<Report> check_yaml(const Place& place, const Request& request) {
  const auto lock = workspace::PatchLock::shared(place.workspace);
  Tally tally(request);
  const auto selected = TRY(select_files(place, request.patterns, yaml_kind, tally));
  std::atomic<size_t> checked = 0;
  TRY(in_parallel(selected.size(), place.cancelled, [&](size_t index) {
    const SelectedFile& file = selected[index];
    auto bytes = read_checked(place, file.path, yaml_kind.max_bytes);
    if (!bytes) return note_unchecked(file, std::move(bytes.error()), tally);
    ++checked;
    for (formats::Finding& finding : formats::parse_yaml(*bytes).findings) {
      finding.path = file.path;
      tally.add(std::move(finding));
    }
  }));
  return tally.finish(checked);
}

}  // namespace cordon::verify
