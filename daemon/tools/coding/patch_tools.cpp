#include "tools/coding/patch_tools.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "patch/apply.h"
#include "tools/coding/catalog.h"
#include "tools/coding/refusal.h"

namespace cordon::tools {
namespace {

using history::FileReport;
using patch::Problem;

constexpr std::string_view apply_patch_description =
    R"(Create, edit, move or delete files, all at once or not at all. Give edits or patch.
An edit replaces old_text, which must be unique unless replace_all is set; or replaces start_line to end_line of the version in expected_sha256 (end_line = start_line - 1 inserts); or with only new_text writes the whole file.
A patch is a unified diff, or:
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
Move to is optional. Start each hunk with @@, then lines that begin with a space (context), - or +. Copy about 3 context lines exactly from the file. If they occur more than once, put their function or a line above them after @@. A hunk of only + lines goes after its @@ line, or else at the end of the file. Line endings, encoding and mode are kept. The result has each new sha256, and a failure shows the nearest text.)";

void range_fields(Fields<history::Range>& fields) {
  fields.add("start_line", [](const history::Range& range) { return range.new_start + 1; })
      .add("end_line", &history::Range::new_end)
      .add("removed_lines", &history::Range::removed);
}

void affected_file_fields(Fields<FileReport>& fields) {
  fields.add("path", &FileReport::path)
      .add("operation", [](const FileReport& file) { return history::operation_name(file.operation); })
      .add_if_set("old_path", &FileReport::old_path)
      .when(
          [](const FileReport& file) { return file.operation != history::Operation::remove; },
          [](Fields<FileReport>& kept) {
            kept.add("sha256", &FileReport::sha256).add("changed_ranges", &FileReport::ranges, range_fields);
          });
}

std::string patch_summary(const history::Report& report) {
  std::vector<std::string> labels;
  std::ranges::transform(report.files, std::back_inserter(labels), history::file_label);
  return join(labels, "\n");
}

void patch_excerpt_fields(Fields<patch::Excerpt>& fields) {
  fields.add("start_line", &patch::Excerpt::start_line).add("text", [](const patch::Excerpt& excerpt) {
    return join(excerpt.lines, "\n");
  });
}

void hunk_fields(Fields<Problem>& fields) {
  fields.add("hunk_index", &Problem::hunk_index)
      .add("patch_line", &Problem::patch_line)
      .add("match_count", &Problem::match_count)
      .add("retry_hint", &Problem::retry_hint)
      .add("already_applied", &Problem::already_applied)
      .add("candidate_lines", &Problem::candidate_lines)
      .add("candidates", &Problem::candidates, patch_excerpt_fields)
      .add_if_set("nearest", &Problem::nearest, patch_excerpt_fields);
}

void problem_fields(Fields<Problem>& fields) {
  fields.add("path", &Problem::path)
      .when([](const Problem& problem) { return problem.hunk_index.has_value(); }, hunk_fields);
}

void listed_problem_fields(Fields<Problem>& fields) {
  fields.include(problem_fields)
      .add("code", [](const Problem& problem) { return describe(problem.error.code).name; })
      .add("message", [](const Problem& problem) { return problem.error.message; });
}

void claim_holder_fields(Fields<history::ClaimHolder>& fields) {
  using history::ClaimHolder;
  fields.add("path", &ClaimHolder::path)
      .add("claim_id", &ClaimHolder::claim_id)
      .add("agent", &ClaimHolder::agent)
      .add("task", &ClaimHolder::task)
      .add("hard_stop_at", &ClaimHolder::hard_stop);
}

struct EditArgs {
  std::string path;
  std::optional<std::string> old_text;
  std::string new_text;
  std::optional<bool> replace_all;
  std::optional<int64_t> start_line;
  std::optional<int64_t> end_line;
};

const Declaration<EditArgs>& edit_declaration() {
  static const Declaration<EditArgs> edit = Declaration<EditArgs>({})
                                                .arg("path", &EditArgs::path, "", {.required = true})
                                                .arg("old_text", &EditArgs::old_text)
                                                .arg("new_text", &EditArgs::new_text, "", {.required = true})
                                                .arg("replace_all", &EditArgs::replace_all)
                                                .arg("start_line", &EditArgs::start_line, "", {.min = 1})
                                                .arg("end_line", &EditArgs::end_line);
  return edit;
}

Outcome<PatchResult> apply_patch(const ApplyPatchArgs& args, const Call& call) {
  return apply_with_grants(TRY(patch_request(args)), call);
}

Declaration<ApplyPatchArgs> apply_patch_declaration() {
  return Declaration<ApplyPatchArgs>({.name = "apply_patch",
                                      .title = "Apply patch",
                                      .description = apply_patch_description,
                                      .annotations = {.destructive = true}})
      .arg("patch", &ApplyPatchArgs::patch)
      .arg("edits", &ApplyPatchArgs::edits, "", {.members = &edit_declaration().parameters()})
      .arg("dry_run", &ApplyPatchArgs::dry_run, "Check without writing")
      .arg("expected_sha256", &ApplyPatchArgs::expected_sha256,
           "Path to sha256 from read_file. Refuses if the file has changed, and allows overwriting it")
      .arg("encoding", &ApplyPatchArgs::encoding, "As for read_file")
      .arg("idempotency_key", &ApplyPatchArgs::idempotency_key, "A retry with the same key applies only once")
      .arg("claim_id", &ApplyPatchArgs::claim_id, "Your claim, if the files are claimed");
}

}  // namespace

ApplyPatchArgs read_patch_args(const boost::json::object& arguments) {
  return apply_patch_declaration().read(arguments);
}

Result<patch::Request> patch_request(const ApplyPatchArgs& args) {
  // Some clients fill in every argument, with empty values for those that the model left out.
  const bool has_edits = args.edits && (!args.edits->empty() || !args.patch);
  if (has_edits ? args.patch && !args.patch->empty() : !args.patch)
    return fail(Code::invalid_argument, "Give either `patch` or `edits`.");
  patch::Request request{.text = has_edits ? std::string_view() : *args.patch,
                         .encoding = args.encoding,
                         .dry_run = args.dry_run,
                         .expected_sha256 = args.expected_sha256,
                         .idempotency_key = args.idempotency_key,
                         .claim_id = args.claim_id};
  if (!has_edits) return request;
  request.edits.emplace();
  for (const boost::json::value& given : *args.edits) {
    EditArgs edit = edit_declaration().read(given.as_object());
    request.edits->push_back({std::move(edit.path), std::move(edit.new_text), std::move(edit.old_text),
                              edit.replace_all.value_or(false), edit.start_line, edit.end_line});
  }
  return request;
}

void patch_report_fields(Fields<history::Report>& fields) {
  using history::Report;
  fields.add("summary", patch_summary)
      .add("additions", &Report::additions)
      .add("removals", &Report::removals)
      .add("affected_files", &Report::files, affected_file_fields)
      .add_if_set("patch_id", &Report::id)
      .add_if_set("undoes", &Report::undoes);
}

void patch_refusal_fields(Fields<patch::Refusal>& fields) {
  using R = const patch::Refusal&;
  fields
      .include([](R refusal) { return refusal.problems.empty() ? refusal.holder : std::nullopt; },
               claim_holder_fields)
      // The first problem's fields stand by themselves, and `failures` has every problem.
      .include([](R refusal) { return refusal.problems.empty() ? nullptr : refusal.problems.data(); },
               problem_fields)
      .add_if_set("failures", &patch::Refusal::problems, listed_problem_fields);
}

void PatchResult::declare(Fields<PatchResult>& fields) {
  fields.include(&PatchResult::report, patch_report_fields)
      .add("dry_run", [](const PatchResult& result) { return result.report.dry_run; })
      // A patch never applies in part.
      .add("clean", [](const PatchResult& /*result*/) { return true; });
}

TextBlocks PatchResult::to_text() const {
  return text_blocks(history::report_text(report));
}

Outcome<PatchResult> patch_outcome(patch::Applied applied) {
  if (!applied) {
    Failure failure(applied.error().error);
    failure.details = [refusal = std::move(applied.error())](FieldWriter& out) {
      fields_of(&refusal, patch_refusal_fields)(out);
    };
    return std::unexpected(std::move(failure));
  }
  PatchResult result{.report = std::move(*applied)};
  result.warnings = result.report.warnings;
  return result;
}

Outcome<PatchResult> apply_with_grants(patch::Request request, const Call& call) {
  request.caller = call.caller;
  request.cancelled = call.cancelled;
  patch::Applied applied = patch::apply(call.engines.history, request);
  if (applied || applied.error().missing.empty()) return patch_outcome(std::move(applied));

  const std::vector<policy::Need>& needs = applied.error().missing;
  auto granted = call.engines.gate.authorize_call(subject_of(call.tool, call.arguments), call.caller, needs);
  if (!granted) return std::unexpected(refusal_failure(std::move(granted.error()), call));
  for (const policy::Need& need : needs) request.permissions.insert(need.permission);
  return patch_outcome(patch::apply(call.engines.history, request));
}

std::vector<Tool> patch_tools() {
  return {apply_patch_declaration().handle(apply_patch)};
}

}  // namespace cordon::tools
