#include "tools/coding/patch_tools.h"

#include "base/text.h"
#include "patch/apply.h"
#include "tools/coding/catalog.h"
#include "tools/coding/refusal.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;

constexpr std::string_view apply_patch_description =
    R"(Create, edit, move or delete files, all at once or not at all. Takes a unified diff, or:
*** Begin Patch
*** Add File: docs/new.md
+first line
*** Update File: src/app.py
*** Move to: src/main.py
@@ class Parser:
@@     def parse(self):
 context
-old
+new
*** Delete File: old.txt
*** End Patch
Paths are relative to the workspace. Move to is optional. Start each hunk with @@, then lines that begin with a space (context), - or +. Copy about 3 context lines exactly from the file. If they occur more than once, put a line from above them, such as their function, after @@: the hunk takes the first match from there. A hunk of only + lines goes after its @@ line, or else at the end of the file. To rewrite a file, Delete it and Add it in one patch. Line endings, encoding and mode are kept. A failure changes nothing and shows the nearest text for each failing hunk.)";

struct ApplyPatchArgs {
  std::string patch;
  bool dry_run = false;
  StringMap expected_sha256;
  std::string idempotency_key;
  std::string claim_id;
};

json::object affected_file_fields(const history::FileReport& file) {
  json::object fields{{"path", file.path}, {"operation", history::operation_name(file.operation)}};
  if (!file.old_path.empty()) fields["old_path"] = file.old_path;
  if (file.operation == history::Operation::remove) return fields;
  fields["sha256"] = file.sha256;
  json::array& ranges = fields["changed_ranges"].emplace_array();
  for (const history::Range& range : file.ranges) {
    ranges.push_back(json::object{{"start_line", range.new_start + 1},
                                  {"end_line", range.new_end()},
                                  {"removed_lines", range.removed}});
  }
  return fields;
}

json::object patch_excerpt_fields(const patch::Excerpt& excerpt) {
  return {{"start_line", excerpt.start_line}, {"text", join(excerpt.lines, "\n")}};
}

json::object patch_problem_fields(const patch::Problem& problem) {
  json::object fields{{"path", problem.path}};
  if (!problem.hunk_index) return fields;
  fields["hunk_index"] = *problem.hunk_index;
  fields["patch_line"] = problem.patch_line;
  fields["match_count"] = problem.match_count;
  fields["retry_hint"] = problem.retry_hint;
  fields["already_applied"] = problem.already_applied;
  fields["candidate_lines"] = json::array(problem.candidate_lines.begin(), problem.candidate_lines.end());
  json::array& candidates = fields["candidates"].emplace_array();
  for (const patch::Excerpt& excerpt : problem.candidates)
    candidates.push_back(patch_excerpt_fields(excerpt));
  if (problem.nearest) fields["nearest"] = patch_excerpt_fields(*problem.nearest);
  return fields;
}

/// The details are the first problem's, and `failures` has them all.
Failure patch_failure(const patch::Refusal& refusal) {
  Failure failure(refusal.error);
  if (const auto& holder = refusal.holder) {
    failure.details = {{"path", holder->path},
                       {"claim_id", holder->claim_id},
                       {"agent", holder->agent},
                       {"task", holder->task},
                       {"hard_stop_at", holder->hard_stop}};
  }
  if (refusal.problems.empty()) return failure;
  failure.details = patch_problem_fields(refusal.problems.front());
  json::array& all = failure.details["failures"].emplace_array();
  for (const patch::Problem& problem : refusal.problems) {
    json::object fields = patch_problem_fields(problem);
    fields["code"] = describe(problem.error.code).name;
    fields["message"] = problem.error.message;
    all.push_back(std::move(fields));
  }
  return failure;
}

Outcome apply_patch(const ApplyPatchArgs& args, const Call& call) {
  patch::Request request{.text = args.patch,
                         .dry_run = args.dry_run,
                         .expected_sha256 = args.expected_sha256,
                         .idempotency_key = args.idempotency_key,
                         .claim_id = args.claim_id};
  return apply_with_grants(std::move(request), call);
}

}  // namespace

json::object patch_report_fields(const history::Report& report) {
  std::vector<std::string> labels;
  json::array files;
  for (const history::FileReport& file : report.files) {
    labels.push_back(history::file_label(file));
    files.push_back(affected_file_fields(file));
  }
  json::object fields{
      {"summary", join(labels, "\n")}, {"additions", report.additions()}, {"removals", report.removals()}};
  fields["affected_files"] = std::move(files);
  if (!report.id.empty()) fields["patch_id"] = report.id;
  if (!report.undoes.empty()) fields["undoes"] = report.undoes;
  return fields;
}

Outcome patch_outcome(const patch::Applied& applied) {
  if (!applied) return std::unexpected(patch_failure(applied.error()));
  Success success{.fields = patch_report_fields(*applied),
                  .text = {history::report_text(*applied)},
                  .warnings = applied->warnings};
  success.fields["dry_run"] = applied->dry_run;
  // A patch never applies in part.
  success.fields["clean"] = true;
  return success;
}

Outcome apply_with_grants(patch::Request request, const Call& call) {
  const patch::Applied applied = patch::apply(call.engines.history, request);
  if (applied || applied.error().missing.empty()) return patch_outcome(applied);

  const std::vector<policy::Need>& needs = applied.error().missing;
  const auto granted = call.engines.gate.authorize_call(subject_of("apply_patch", call.arguments), needs);
  if (!granted) return std::unexpected(refusal_failure(granted.error(), "apply_patch", call.arguments));
  for (const policy::Need& need : needs) request.permissions.insert(need.permission);
  return patch_outcome(patch::apply(call.engines.history, request));
}

std::vector<Tool> patch_tools() {
  return {Declaration<ApplyPatchArgs>({.name = "apply_patch",
                                       .title = "Apply patch",
                                       .description = apply_patch_description,
                                       .annotations = {.destructive = true}})
              .arg("patch", &ApplyPatchArgs::patch, "", {.required = true})
              .arg("dry_run", &ApplyPatchArgs::dry_run, "Check without writing")
              .arg("expected_sha256", &ApplyPatchArgs::expected_sha256,
                   "Path to sha256 from read_file. Refuses if the file has changed, and lets Add File "
                   "overwrite it")
              .arg("idempotency_key", &ApplyPatchArgs::idempotency_key,
                   "A retry with the same key applies only once")
              .arg("claim_id", &ApplyPatchArgs::claim_id, "Your claim, if the files are claimed")
              .handle(apply_patch)};
}

}  // namespace cordon::tools
