#include "protocol/open_questions.h"

#include "base/crypto.h"

namespace cordon::protocol {

void OpenQuestions::ask(std::shared_ptr<PendingRequest> request, Question question, Resume resume) {
  const std::string id = random_hex(16);
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  timer_.start();
  request->open_question(id, question.method, std::move(question.params));
  entries_[id] = std::make_shared<Entry>(Entry{std::move(request), Clock::now() + question.time_limit,
                                               std::move(question.is_moot), std::move(resume)});
}

void OpenQuestions::take_response(const std::string& caller, Message response) {
  const auto entry = response.id.is_string() ? take(std::string(response.id.get_string()), caller) : nullptr;
  if (!entry) return;
  entry->request->close_question(false);
  const bool counts = Clock::now() < entry->deadline && !entry->request->stop_token().stop_requested();
  entry->resume(counts ? std::move(response.result) : std::nullopt);
}

void OpenQuestions::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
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
    const bool over = Clock::now() >= entry->deadline || entry->request->stop_token().stop_requested() ||
                      (entry->is_moot && entry->is_moot());
    if (!over || !take(id, entry->request->caller())) continue;
    entry->request->close_question(true);
    entry->resume(std::nullopt);
  }
  return !open.empty();
}

}  // namespace cordon::protocol
