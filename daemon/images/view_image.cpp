#include "images/view_image.h"

#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "workspace/root/patch_lock.h"

namespace cordon::images {
namespace {

using image_wire::Format;
using image_wire::Limits;
using image_wire::Refusal;

constexpr size_t max_report_bytes = 64;

struct ImageFile {
  Format format;
  std::string bytes;
};

std::string_view advice_for(std::string_view start) {
  if (start.empty()) return "It is empty.";
  if (start.starts_with("version http")) return "It looks like a Git LFS pointer; run `git lfs pull`.";
  if (start.contains('<')) return "If it is an SVG, use read_file, or render it to PNG with a command.";
  return "Convert it with a command first.";
}

Result<ImageFile> read_image_file(const workspace::Workspace& workspace, const workspace::Path& path,
                                  const workspace::ReadCheck& read_check) {
  const auto lock = TRY(workspace::PatchLock::shared_briefly(workspace));
  const auto file = TRY(workspace.open_file(path));
  if (read_check) TRY(read_check(file.resolved, file.fd.get()));
  const std::string shown = excerpt(path.str());
  std::string start(image_wire::signature_bytes, '\0');
  const ssize_t count = ::pread(file.fd.get(), start.data(), start.size(), 0);
  if (count < 0) return fail_errno("cannot read {}", shown);
  start.resize(count);
  const auto format = image_wire::recognize(start);
  if (!format) {
    return fail(Code::binary_file, "{} is not a PNG, JPEG, WebP or GIF image. {}", shown, advice_for(start));
  }
  if (static_cast<size_t>(file.status.st_size) > image_wire::max_file_bytes) {
    return fail(Code::output_too_large, "{} has {} bytes, and the limit for an image file is {} MiB.", shown,
                file.status.st_size, image_wire::max_file_bytes / mib);
  }
  return ImageFile{*format, TRY(read_all(file.fd.get(), image_wire::max_file_bytes))};
}

Result<> check_decoder_exit(const cell::JobResult& result, const std::string& shown, Format format) {
  const std::string reason = excerpt(trim(result.errors), 300);
  if (result.timed_out) return fail(Code::output_too_large, "{} took too long to decode.", shown);
  if (result.truncated) return fail(Code::internal_error, "The decoder's answer for {} is too long.", shown);
  if (result.exit.signal != 0) {
    return fail(Code::binary_file,
                "Signal {} ended the decoder while it read {}. The file is damaged, or memory ran out.",
                result.exit.signal, shown);
  }
  if (result.exit.code == static_cast<int>(Refusal::damaged)) {
    return fail(Code::binary_file, "{} is a damaged or incomplete {} image: {}.", shown, name_of(format),
                reason);
  }
  if (result.exit.code == static_cast<int>(Refusal::too_large)) {
    return fail(Code::output_too_large, "{} is too large: {}.", shown, reason);
  }
  if (result.exit.code == 0) return {};
  return fail(Code::internal_error, "The decoder failed on {} with status {}: {}", shown, result.exit.code,
              reason);
}

/// Nothing unless the answer is one that a sound decoder could have given.
std::optional<View> accept_answer(std::string_view answer, ImageFile file, const Limits& limits) {
  const size_t newline = answer.substr(0, max_report_bytes).find('\n');
  if (newline == std::string_view::npos) return std::nullopt;
  const auto report = image_wire::parse_report(answer.substr(0, newline));
  if (!report) return std::nullopt;
  answer.remove_prefix(newline + 1);

  View view{.original = {file.format, report->original, file.bytes.size()}, .animated = report->animated};
  view.data = answer.empty() ? std::move(file.bytes) : std::string(answer);
  const auto format = image_wire::recognize(view.data);
  const bool same_size = report->size == report->original;
  const bool sound = format && view.data.size() <= limits.max_bytes && report->size.pixels() > 0 &&
                     report->original.pixels() <= image_wire::max_pixels &&
                     report->size.fits(report->original) && (same_size || !answer.empty()) &&
                     (limits.may_resize ? report->size.fits(limits.box) : same_size);
  if (!sound) return std::nullopt;
  view.shown = {*format, report->size, view.data.size()};
  return view;
}

}  // namespace

Result<View> view_image(const workspace::Workspace& workspace, cell::Launcher& launcher,
                        const workspace::Path& path, const Limits& limits, const std::stop_token& cancelled,
                        const workspace::ReadCheck& read_check) {
  ImageFile file = TRY(read_image_file(workspace, path, read_check));
  const cell::Job job{.program = cell::Job::Program::image_decoder,
                      .arguments = to_arguments(limits),
                      .input = file.bytes,
                      .max_output = limits.max_bytes + max_report_bytes,
                      .timeout = std::chrono::seconds(40),
                      .cancelled = cancelled};
  const auto result = TRY(launcher.run(job));
  const std::string shown = excerpt(path.str());
  TRY(check_decoder_exit(result, shown, file.format));
  auto view = accept_answer(result.output, std::move(file), limits);
  if (!view) return fail(Code::internal_error, "The decoder's answer for {} is not valid.", shown);
  return std::move(*view);
}

}  // namespace cordon::images
