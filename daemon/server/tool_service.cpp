#include "server/tool_service.h"

#include <algorithm>
#include <atomic>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "base/log.h"
#include "base/text.h"
#include "files/project_context.h"
#include "tools/catalog.h"

namespace cordon::server {
namespace {

/// Workers also sleep on disks and on git, so there are more of them than cores.
constexpr size_t worker_count = 16;

constexpr std::string_view usage_notes =
    "Cordon gives you one workspace. Paths are relative to it. Explore with list_files, search_text and "
    "read_file, edit with apply_patch, and check your work with exec_command and git_diff.\n"
    "Commands run in bash inside a sandbox: they can write the workspace, /tmp and a private home folder, "
    "and "
    "they share one loopback network, so one command can call a server that another started. A command that "
    "is still running returns a command_id: poll it or type into it with write_stdin, and end it with "
    "kill_command.\n"
    "When a result has a next_action, it is the call that continues. After PERMISSION_REQUIRED, run that "
    "call: only the user can grant a permission.";

}  // namespace

struct ToolService::Workers {
  boost::asio::thread_pool pool{worker_count};
};

ToolService::ToolService(tools::Engines& engines, std::span<const tools::Tool> catalog)
    : engines_(engines),
      catalog_(catalog),
      identity_{std::string(tools::server_name), std::string(tools::server_title), CORDON_VERSION},
      workers_(std::make_unique<Workers>()) {
  for (const tools::Tool& tool : catalog_) listing_.push_back(tools::to_json(tool));
}

ToolService::~ToolService() {
  workers_->pool.join();
}

const tools::Tool* ToolService::find(std::string_view name) const {
  const auto tool = std::ranges::find(catalog_, name, [](const tools::Tool& each) { return each.info.name; });
  return tool == catalog_.end() ? nullptr : &*tool;
}

void ToolService::run_on_worker(std::function<void()> work) {
  boost::asio::post(workers_->pool, std::move(work));
}

void ToolService::instructions(std::function<void(std::string)> done) {
  run_on_worker([this, done = std::move(done)] {
    std::string text(usage_notes);
    try {
      const files::ProjectContext context = files::read_project_context(engines_.workspace);
      if (!context.text.empty()) text += "\n\n" + context.text;
    } catch (const std::exception& fault) {
      log::error("cannot read the project's instructions: {}", fault.what());
    }
    done(to_valid_utf8(text));
  });
}

void ToolService::call_tool(protocol::ToolCall call) {
  boost::asio::post(workers_->pool, [this, call = std::move(call)]() mutable { run(std::move(call)); });
}

void ToolService::run(protocol::ToolCall call) {
  const tools::Respond respond = [send = std::move(call.respond),
                                  answered = std::make_shared<std::atomic_flag>()](tools::Outcome outcome) {
    boost::json::object result = tools::to_call_result(std::move(outcome));
    if (!answered->test_and_set()) send(std::move(result));
  };
  try {
    const tools::Tool& tool = *find(call.name);
    const auto arguments = tools::check_arguments(tool.parameters, std::move(call.arguments));
    if (!arguments) return respond(std::unexpected(arguments.error()));
    log::debug("calling {}", call.name);
    tool.handler({engines_, *arguments, call.cancelled, std::move(call.progress)}, respond);
  } catch (const std::exception& fault) {
    log::error("{} failed: {}", call.name, fault.what());
    respond(fail(Code::internal_error, "{} failed inside Cordon: {}", call.name, fault.what()));
  }
}

}  // namespace cordon::server
