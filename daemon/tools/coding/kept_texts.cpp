#include "tools/coding/kept_texts.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::tools {
namespace {

constexpr size_t max_kept_texts = 32;
constexpr size_t max_kept_text_bytes = 8 * mib;

}  // namespace

KeptTexts::KeptTexts(std::string folder)
    : space_{std::move(folder), max_kept_text_bytes, (max_kept_texts + 1) * max_kept_text_bytes,
             [] { return false; }} {}

NextAction KeptTexts::keep(const std::string& caller, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  auto spool = std::make_shared<commands::Spool>(space_);
  spool->append(text);
  if (kept_.size() == max_kept_texts) kept_.pop_front();
  kept_.push_back({caller, std::string(ref_prefix) + random_hex(6), std::move(spool)});
  return {"read_output", {{"output_ref", kept_.back().ref}}};
}

Result<std::shared_ptr<const commands::Spool>> KeptTexts::find(const std::string& caller,
                                                               std::string_view ref) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(kept_, ref, &Kept::ref);
  if (found != kept_.end() && found->caller == caller) return found->text;
  return fail(Code::not_found,
              "There is no {}. Only the latest {} long results are kept, until Cordon restarts.",
              excerpt(ref, 80), max_kept_texts);
}

}  // namespace cordon::tools
