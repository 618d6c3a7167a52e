#include "protocol/pending.h"

#include <algorithm>
#include <vector>

#include <boost/json/serialize.hpp>

#include "base/text.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

/// How long after an answer a cancellation of its request may still arrive.
constexpr std::chrono::seconds crossing_time{2};

std::string pending_key(const PendingTable::Sender& sender, const json::value& id) {
  return json::serialize(id) + '\n' + sender.caller + '\n' + sender.name;
}

}  // namespace

size_t PendingTable::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

void PendingTable::cancel(const Sender& sender, const json::value& id) {
  const std::string key = pending_key(sender, id);
  std::shared_ptr<PendingRequest> request;
  {
    const std::lock_guard lock(mutex_);
    forget_old_answers();
    const size_t hash = std::hash<std::string>()(key);
    const bool crossed = std::ranges::any_of(just_answered_, [&](auto& past) { return past.second == hash; });
    if (!crossed && entries_.count(key) == 1) request = entries_.find(key)->second.lock();
  }
  if (request) request->cancel();
}

void PendingTable::stop_all() {
  std::vector<std::shared_ptr<PendingRequest>> requests;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, request] : entries_) requests.push_back(request.lock());
  }
  // Outside the lock, because a stop callback may answer on this thread.
  for (const auto& request : requests) {
    if (request) request->stop_.request_stop();
  }
}

PendingTable::Entries::iterator PendingTable::add(const Sender& sender, const json::value& id,
                                                  std::weak_ptr<PendingRequest> request) {
  const std::lock_guard lock(mutex_);
  return entries_.emplace(pending_key(sender, id), std::move(request));
}

void PendingTable::remove(Entries::iterator entry, bool remember) {
  const std::lock_guard lock(mutex_);
  if (remember) {
    forget_old_answers();
    just_answered_.emplace_back(Clock::now(), std::hash<std::string>()(entry->first));
  }
  entries_.erase(entry);
}

void PendingTable::forget_old_answers() {
  const Clock::time_point oldest = Clock::now() - crossing_time;
  while (!just_answered_.empty() && just_answered_.front().first < oldest) just_answered_.pop_front();
}

std::shared_ptr<PendingRequest> PendingRequest::start(std::shared_ptr<PendingTable> table,
                                                      const PendingTable::Sender& sender, json::value id,
                                                      std::shared_ptr<Channel> channel,
                                                      std::stop_token revoked) {
  std::shared_ptr<PendingRequest> request(new PendingRequest);
  request->entry_ = table->add(sender, id, request);
  request->table_ = std::move(table);
  request->sender_may_be_several_ = sender.may_be_several;
  request->id_ = std::move(id);
  request->channel_ = std::move(channel);
  request->caller_ = sender.caller;
  request->revoked_ = std::move(revoked);
  request->on_revoked_.emplace(request->revoked_, [weak = std::weak_ptr(request)] {
    if (const auto alive = weak.lock()) alive->stop_.request_stop();
  });
  return request;
}

// NOLINTNEXTLINE(bugprone-exception-escape): fmt throws only for a bad format, and these are compiled.
PendingRequest::~PendingRequest() {
  if (channel_) fail({RpcCode::internal_error, "Internal error: the request ended without a result"});
}

void PendingRequest::notify(std::string_view method, json::object params) {
  const std::lock_guard lock(mutex_);
  if (channel_) channel_->notify(format_notification(method, std::move(params)));
}

void PendingRequest::report_progress(const json::value& token, std::string_view message) {
  // The lock keeps the numbers rising, and every notification ahead of the answer.
  const std::lock_guard lock(mutex_);
  if (!channel_) return;
  channel_->notify(format_notification(
      "notifications/progress",
      {{"progressToken", token}, {"progress", ++progress_}, {"message", to_valid_utf8(message)}}));
}

void PendingRequest::open_question(const std::string& id, std::string_view method, json::object params) {
  const std::lock_guard lock(mutex_);
  if (!channel_) return;
  question_id_ = id;
  channel_->notify(format_request(json::string(id), method, std::move(params)));
}

void PendingRequest::close_question(bool withdraw) {
  const std::lock_guard lock(mutex_);
  const std::string id = std::exchange(question_id_, "");
  if (id.empty() || !withdraw || !channel_) return;
  channel_->notify(format_notification("notifications/cancelled", {{"requestId", id}}));
}

void PendingRequest::succeed(json::object result) {
  end(Ending::answered, format_result(id_, std::move(result)));
}

void PendingRequest::fail(const RpcError& error) {
  end(Ending::answered, format_error(id_, error));
}

void PendingRequest::cancel() {
  end(Ending::cancelled, "");
  stop_.request_stop();
}

void PendingRequest::cancel_on(const std::stop_token& token) {
  on_gone_.emplace(token, [weak = weak_from_this()] {
    if (const auto alive = weak.lock()) alive->cancel();
  });
}

void PendingRequest::end(Ending ending, std::string answer) {
  close_question(true);
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Channel> channel = std::exchange(channel_, nullptr);
  lock.unlock();
  if (!channel) return;
  table_->remove(entry_, sender_may_be_several_ && ending != Ending::cancelled);
  channel->finish(ending, std::move(answer));
}

}  // namespace cordon::protocol
