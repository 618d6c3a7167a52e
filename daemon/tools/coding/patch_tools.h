#pragma once

#include <string>

#include "patch/apply.h"
#include "tools/declare/tool.h"

// apply_patch. A delegated task and the command line's --json use its arguments and results too.
namespace cordon::tools {

struct ApplyPatchArgs {
  std::optional<std::string> patch;
  std::optional<boost::json::array> edits;
  std::string encoding;
  bool dry_run = false;
  StringMap expected_sha256;
  std::string idempotency_key;
  std::string claim_id;
};

/// The arguments have passed check_arguments().
ApplyPatchArgs read_patch_args(const boost::json::object& arguments);

/// It refers to `args`.
Result<patch::Request> patch_request(const ApplyPatchArgs& args);

struct PatchResult : ToolResult {
  history::Report report;

  static void declare(Fields<PatchResult>& fields);
  TextBlocks to_text() const;
};

/// The fields that an entry of the history has too.
void patch_report_fields(Fields<history::Report>& fields);
/// `error.details` of a patch that was refused.
void patch_refusal_fields(Fields<patch::Refusal>& fields);

Outcome<PatchResult> patch_outcome(patch::Applied applied);

/// Where the patch lacks a permission, tries again with the grants for the call.
Outcome<PatchResult> apply_with_grants(patch::Request request, const Call& call);

}  // namespace cordon::tools
