#include "commands/running/transcript.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/io.h"

namespace cordon::commands {
namespace {

constexpr size_t read_bytes = 64 * kib;
constexpr int wide_pipe_bytes = 512 * kib;
constexpr size_t raw_end_bytes = 16;

}  // namespace

Output::Output(Fd source, Spool& spool) : source_(std::move(source)), raw_spool_(&spool) {}

Output::Output(Fd source, Screen& screen) : source_(std::move(source)), screen_(&screen) {}

Output::Output(Fd source, Screen& screen, Spool& spool, size_t columns, bool wraps)
    : Output(std::move(source), screen) {
  cleaner_.emplace(columns, wraps, [&spool](std::string_view text) { spool.append(text); });
}

void Output::watch(Loop& loop, std::function<void()> ready) {
  watch_.emplace(loop, source_.get(), Watch::For::reading, std::move(ready));
}

bool Output::read(const std::function<bool(size_t)>& is_enough) {
  std::array<char, read_bytes> buffer;
  size_t total = 0;
  while (!ended_ && !is_enough(total)) {
    const ssize_t count = ::read(source_.get(), buffer.data(), buffer.size());
    if (count < 0 && errno == EAGAIN) break;
    if (count <= 0) {
      ended_ = true;
      watch_.reset();
      break;
    }
    take({buffer.data(), static_cast<size_t>(count)});
    total += count;
  }
  return total > 0;
}

void Output::take(std::string_view bytes) {
  if (raw_spool_ == nullptr) return parser_.feed(bytes, *this);
  raw_spool_->append(bytes);
  raw_end_ = bytes.substr(bytes.size() - std::min(bytes.size(), raw_end_bytes));
  // A full pipe means bulk output. In a wider one the command writes on while this is spooled.
  if (bytes.size() == read_bytes && !std::exchange(pipe_widened_, true)) {
    ::fcntl(source_.get(), F_SETPIPE_SZ, wide_pipe_bytes);
  }
}

void Output::flush() {
  if (cleaner_) cleaner_->flush();
}

void Output::finish() {
  ended_ = true;
  watch_.reset();
  parser_.finish(*this);
  flush();
}

std::string_view Output::before_cursor() const {
  return cleaner_ ? cleaner_->before_cursor() : std::string_view(raw_end_).substr(raw_end_.rfind('\n') + 1);
}

void Output::text(std::string_view text) {
  screen_->text(text);
  if (cleaner_) cleaner_->text(text);
}

void Output::carriage_return() {
  screen_->carriage_return();
  if (cleaner_) cleaner_->carriage_return();
}

void Output::backspace() {
  screen_->backspace();
  if (cleaner_) cleaner_->backspace();
}

void Output::escape(char intermediate, char final) {
  screen_->escape(intermediate, final);
  if (cleaner_) cleaner_->escape(intermediate, final);
}

void Output::sequence(const ControlSequence& sequence) {
  screen_->sequence(sequence);
  if (cleaner_) cleaner_->sequence(sequence);
}

namespace {

constexpr size_t separate_terminal = 2;
/// After either, other commands get their turn. The first is also more than a terminal holds.
constexpr size_t batch_bytes = 128 * kib;
constexpr std::chrono::microseconds turn_time{500};
/// More than a pipe holds, so a drain misses nothing that was written before it.
constexpr size_t drain_bytes = mib + batch_bytes;
/// A match may start this far before the newest batch.
constexpr size_t search_overlap = 8 * kib;
constexpr size_t search_step = 4 * batch_bytes;

}  // namespace

Transcript::Transcript(sandbox::StreamEnds& ends, const StartOptions& options, SpoolSpace& space,
                       Screen::Answer answer)
    : spools_{std::make_shared<Spool>(space), std::make_shared<Spool>(space)},
      screen_(options.rows, options.columns, options.tty != Tty::interactive, std::move(answer)) {
  if (options.tty == Tty::pipes) {
    outputs_[standard_output].emplace(std::move(ends.output), *spools_[standard_output]);
    outputs_[standard_error].emplace(std::move(ends.errors), *spools_[standard_error]);
    outputs_[separate_terminal].emplace(std::move(ends.terminal), screen_);
    return;
  }
  const bool wraps = options.tty == Tty::interactive;
  outputs_[standard_output].emplace(std::move(ends.terminal), screen_, *spools_[standard_output],
                                    options.columns, wraps);
  if (!ends.errors) return;
  outputs_[standard_error].emplace(std::move(ends.errors), screen_, *spools_[standard_error], options.columns,
                                   wraps);
}

void Transcript::pump(Loop& loop, const std::function<void()>& changed, std::function<void()> drawn) {
  drawing_.emplace(loop);
  drawn_ = std::move(drawn);
  for (std::optional<Output>& output : outputs_) {
    if (!output) continue;
    output->watch(loop, [this, &output, changed] {
      const auto is_turn_over = [this, end = Clock::now() + turn_time](size_t bytes) {
        return screen_.is_behind() || bytes >= batch_bytes || (bytes > 0 && Clock::now() >= end);
      };
      if (read(*output, is_turn_over)) changed();
    });
  }
}

void Transcript::keep_drawing() {
  if ((finished_ && !is_screen_awaited_) || !screen_.is_behind() || std::exchange(is_drawing_, true)) return;
  drawing_->start({}, [this] {
    is_drawing_ = false;
    screen_.draw(turn_time);
    keep_drawing();
    if (!screen_.is_behind() && std::exchange(is_screen_awaited_, false)) drawn_();
  });
}

bool Transcript::shows_screen(bool wants_screen) const {
  return wants_screen || only_screen_has_news_ || (has_news_ && full_screen());
}

bool Transcript::awaits_screen(bool wants_screen) {
  if (!shows_screen(wants_screen) || !screen_.is_behind()) return false;
  is_screen_awaited_ = true;
  keep_drawing();
  return true;
}

bool Transcript::read(Output& output, const std::function<bool(size_t)>& is_enough) {
  if (!output.read(is_enough)) return false;
  keep_drawing();
  latest_ = &output;
  has_news_ = true;
  if (outputs_[separate_terminal] && &output == &*outputs_[separate_terminal]) only_screen_has_news_ = true;
  return true;
}

bool Transcript::drain() {
  // A flood that the screen cannot keep up with must not pile up there either.
  const bool is_flooded = !finished_ && screen_.is_behind() && screen_.backlog_bytes() > 2 * batch_bytes;
  bool any = is_flooded;
  for (std::optional<Output>& output : outputs_) {
    if (!output || (is_flooded && output->is_drawn())) continue;
    const size_t limit = output->is_drawn() ? batch_bytes : drain_bytes;
    if (read(*output, [limit](size_t bytes) { return bytes >= limit; })) any = true;
  }
  return any;
}

void Transcript::finish() {
  finished_ = true;
  drain();
  for (std::optional<Output>& output : outputs_) {
    if (output) output->finish();
  }
}

std::vector<Fd> Transcript::take_descriptors() {
  std::vector<Fd> descriptors;
  for (std::optional<Output>& output : outputs_) {
    if (output) descriptors.push_back(output->take_descriptor());
  }
  return descriptors;
}

void Transcript::release() {
  latest_ = nullptr;
  for (std::optional<Output>& output : outputs_) output.reset();
  // A call that waits for the screen must hear when it is drawn.
  if (!is_screen_awaited_) screen_.freeze();
}

uint64_t Transcript::size() const {
  uint64_t total = 0;
  for (const StreamIndex stream : {standard_output, standard_error}) {
    total += spools_[stream]->extent().size + (outputs_[stream] ? outputs_[stream]->held_back().size() : 0);
  }
  return total;
}

Transcript::Found Transcript::search(const Pattern& pattern, Search& state) const {
  Found found = Found::no;
  for (const StreamIndex stream : {standard_output, standard_error}) {
    const uint64_t again = std::min<uint64_t>(state.searched[stream] - state.from[stream], search_overlap);
    Piece piece =
        spools_[stream]->read(state.searched[stream] - again, again + search_step).value_or(Piece{});
    const Extent extent = spools_[stream]->extent();
    // The overlap must not lead back across the gap.
    state.searched[stream] = piece.end() == extent.head_end ? extent.tail_start : piece.end();
    if (piece.end() == extent.head_end && extent.gap() > 0) state.from[stream] = extent.tail_start;
    if (piece.bytes.empty()) state.searched[stream] = extent.size;
    if (state.searched[stream] < extent.size) {
      found = Found::not_yet;
    } else if (outputs_[stream]) {
      piece.bytes += outputs_[stream]->held_back();
    }
    // A piece that begins in mid-stream gives its first byte as context only, or ^ would match there.
    if (!piece.bytes.empty() && pattern.find(piece.bytes, again == search_overlap ? 1 : 0)) return Found::yes;
  }
  return found;
}

Result<> Transcript::deliver(size_t budget, bool wants_screen, Report& report) {
  std::array<uint64_t, 2> fresh{};
  for (const StreamIndex stream : {standard_output, standard_error}) {
    fresh[stream] = spool(stream)->extent().size - delivered_[stream];
  }
  // Each stream may have half, and whatever the other leaves.
  const size_t for_errors = budget - std::min<uint64_t>(fresh[standard_output], budget - budget / 2);
  const std::array<size_t, 2> budgets{budget - std::min<uint64_t>(fresh[standard_error], for_errors),
                                      for_errors};

  for (const StreamIndex stream : {standard_output, standard_error}) {
    const Spool& kept = *spools_[stream];
    Excerpt& part = report.output[stream];
    part = TRY(read_excerpt(kept, delivered_[stream], budgets[stream], !finished_));
    std::ranges::move(warnings_about(kept, stream_name(stream), part.text, part.dropped_bytes > 0),
                      std::back_inserter(report.warnings));
  }
  if (shows_screen(wants_screen)) report.screen = screen_.render();
  if (report.screen && screen_.is_behind())
    report.warnings.emplace_back(
        "The screen is an earlier frame, since the output came faster than it can be drawn.");
  delivered_ = {report.output[standard_output].end, report.output[standard_error].end};
  has_news_ = only_screen_has_news_ = false;
  return {};
}

std::shared_ptr<const Spool> Transcript::spool(StreamIndex stream) {
  if (outputs_[stream]) outputs_[stream]->flush();
  return spools_[stream];
}

std::string Transcript::tail(StreamIndex stream, size_t bytes) const {
  const uint64_t size = spools_[stream]->extent().size;
  std::string text =
      spools_[stream]->read(size - std::min<uint64_t>(size, bytes), bytes).value_or(Piece{}).bytes;
  return outputs_[stream] ? text + outputs_[stream]->held_back() : text;
}

size_t Transcript::memory_bytes() const {
  return spools_[standard_output]->memory_bytes() + spools_[standard_error]->memory_bytes() +
         screen_.memory_bytes();
}

size_t Transcript::files() const {
  return std::ranges::count_if(spools_, &Spool::on_disk);
}

}  // namespace cordon::commands
