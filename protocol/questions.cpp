#include "protocol/questions.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <openssl/hmac.h>

#include "base/crypto.h"
#include "base/text.h"
#include "protocol/json_writer.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

/// Unlike steady_clock, this goes on while the machine sleeps.
int64_t milliseconds_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

void OpenQuestions::ask(std::shared_ptr<PendingRequest> request, Question question, Resume resume) {
  const std::string id = random_hex(16);
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  timer_.start();
  request->open_question(id, question.method, std::move(question.params));
  entries_[id] = std::make_shared<Entry>(
      Entry{std::move(request), Clock::now() + question.time_limit, std::move(question.is_moot),
            std::move(resume), Clock::now() + question.lifetime, std::move(question.take_late_answer)});
}

void OpenQuestions::take_response(const std::string& caller, Message response) {
  if (!response.id.is_string()) return;
  const std::string id(response.id.get_string());
  if (const auto entry = take(id, caller)) {
    entry->request->close_question(false);
    const bool is_in_time = Clock::now() < entry->deadline && !entry->request->stop_token().stop_requested();
    if (!is_in_time && response.result && entry->take_late_answer) entry->take_late_answer(*response.result);
    return entry->resume(is_in_time ? std::move(response.result) : std::nullopt);
  }
  // The lock keeps close() from returning meanwhile.
  const std::lock_guard lock(mutex_);
  const auto late = late_.find(id);
  if (late == late_.end() || late->second.caller != caller) return;
  if (response.result && Clock::now() < late->second.deadline)
    late->second.take_answer(std::move(*response.result));
  late_.erase(late);
}

void OpenQuestions::keep_open(const std::string& id, const Entry& entry) {
  constexpr size_t max_late = 256;
  const std::lock_guard lock(mutex_);
  if (late_.size() == max_late)
    late_.erase(std::ranges::min_element(late_, {}, [](const auto& each) { return each.second.deadline; }));
  if (!closed_) late_[id] = {entry.request->caller(), entry.late_deadline, entry.take_late_answer};
}

void OpenQuestions::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  late_.clear();
  const auto dropped = std::exchange(entries_, {});
  lock.unlock();
  timer_.stop();
}

std::shared_ptr<OpenQuestions::Entry> OpenQuestions::take(const std::string& id, const std::string& caller) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second->request->caller() != caller) return nullptr;
  return std::move(entries_.extract(found).mapped());
}

bool OpenQuestions::end_overdue() {
  std::unique_lock lock(mutex_);
  const auto open = entries_;
  lock.unlock();
  for (const auto& [id, entry] : open) {
    const bool is_moot = entry->is_moot && entry->is_moot();
    const bool is_stopped = entry->request->stop_token().stop_requested();
    if (!is_moot && !is_stopped && Clock::now() < entry->deadline) continue;
    // First, so that no answer falls between the two.
    const bool takes_late_answer = !is_moot && entry->take_late_answer;
    if (takes_late_answer) keep_open(id, *entry);
    if (!take(id, entry->request->caller())) continue;
    entry->request->close_question(is_stopped || !takes_late_answer);
    entry->resume(std::nullopt);
  }
  return !open.empty();
}

std::string RequestStates::signature(std::string_view body, const Call& call) {
  // A client may send an object's members in another order the second time.
  const std::string text = fmt::format("{}{}{}{}", canonical_digest(call.arguments), sha256_hex(call.tool),
                                       sha256_hex(call.caller), body);

  const std::lock_guard lock(mutex_);
  if (key_.empty()) key_ = random_hex(32);
  std::array<unsigned char, EVP_MAX_MD_SIZE> code{};
  unsigned size = 0;
  if (::HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()),
             reinterpret_cast<const unsigned char*>(text.data()), text.size(), code.data(),
             &size) == nullptr) {
    throw std::runtime_error("cannot sign a requestState");
  }
  return to_hex({reinterpret_cast<const char*>(code.data()), size});
}

std::string RequestStates::issue(const Call& call, std::string_view memo,
                                 std::chrono::milliseconds lifetime) {
  const std::string body =
      fmt::format("{}.{}.{}", milliseconds_since_boot() + lifetime.count(), random_hex(16), to_base64(memo));
  return fmt::format("{}.{}", body, signature(body, call));
}

RpcResult<RequestStates::Redeemed> RequestStates::redeem(const Call& call, std::string_view state) {
  const size_t dot = state.rfind('.');
  const std::string_view body = state.substr(0, dot);
  if (dot == std::string_view::npos || !secrets_equal(state.substr(dot + 1), signature(body, call))) {
    return rpc_fail(RpcCode::invalid_params,
                    "Invalid params: this server made no such requestState for this call. Call without it");
  }
  const std::vector<std::string_view> fields = split(body, '.');
  const int64_t expiry = parse_integer<int64_t>(fields.at(0)).value_or(0);
  Redeemed redeemed{.memo = from_base64(fields.at(2)).value_or("")};

  const std::lock_guard lock(mutex_);
  const int64_t now = milliseconds_since_boot();
  used_.erase(used_.begin(), used_.lower_bound({now, ""}));
  redeemed.in_time = now < expiry;
  if (redeemed.in_time && !used_.emplace(expiry, fields.at(1)).second) {
    return rpc_fail(RpcCode::invalid_params, "Invalid params: this requestState is used up. Call without it");
  }
  return redeemed;
}

}  // namespace cordon::protocol
