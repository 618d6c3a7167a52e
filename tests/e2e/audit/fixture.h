#pragma once

#include <string>
#include <vector>

#include <boost/json/parse.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "support/daemon.h"
#include "support/machine.h"

namespace cordon {

class Audit : public testing::Test {
 protected:
  /// Throws at a line that is not JSON.
  static std::vector<boost::json::object> records_in(const std::string& file) {
    const std::string text = support::read_file(file);
    std::vector<boost::json::object> all;
    for (const std::string_view line : split(text, '\n')) {
      if (!line.empty()) all.push_back(boost::json::parse(line).as_object());
    }
    return all;
  }

  /// For each end, such as "read_file error NOT_FOUND".
  std::vector<std::string> endings() const {
    std::vector<std::string> all;
    for (const boost::json::object& record : records_in(log)) {
      if (record.at("event") != "end") continue;
      std::string words = fmt::format("{} {}", record.at("tool").as_string().c_str(),
                                      record.at("outcome").as_string().c_str());
      if (const auto* code = record.at("error_code").if_string()) words += " " + std::string(*code);
      all.push_back(std::move(words));
    }
    return all;
  }

  void expect_no_start(const std::string& file, const std::string& why,
                       std::vector<std::string> flags = {}) const {
    flags.insert(flags.end(), {"--stdio", "--workspace", project.workspace, "--audit-log", file});
    const support::Finished finished = project.cordon(flags);
    EXPECT_EQ(finished.status, 2) << file;
    EXPECT_THAT(finished.errors, testing::HasSubstr(why)) << file;
  }

  support::Project project;
  std::string log = project.outside() + "/audit.jsonl";
  std::vector<std::string> logging{"--audit-log", log};
};

}  // namespace cordon
