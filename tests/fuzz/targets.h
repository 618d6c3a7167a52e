#pragma once

#include <array>
#include <string_view>

// What must hold for any bytes at all. Each check throws where it does not.
namespace cordon::fuzz {

void check_config(std::string_view input);
void check_files(std::string_view input);
void check_git(std::string_view input);
void check_http(std::string_view input);
void check_markdown(std::string_view input);
void check_model(std::string_view input);
void check_patch(std::string_view input);
void check_proxy(std::string_view input);
void check_rpc(std::string_view input);
void check_sandbox(std::string_view input);
void check_shell(std::string_view input);
void check_skills(std::string_view input);
void check_terminal(std::string_view input);
void check_yaml(std::string_view input);

struct Target {
  /// Also that of its folder in corpus/.
  std::string_view name;
  void (*check)(std::string_view input);
};

inline constexpr auto targets = std::to_array<Target>({
    {"config", check_config},
    {"files", check_files},
    {"git", check_git},
    {"http", check_http},
    {"markdown", check_markdown},
    {"model", check_model},
    {"patch", check_patch},
    {"proxy", check_proxy},
    {"rpc", check_rpc},
    {"sandbox", check_sandbox},
    {"shell", check_shell},
    {"skills", check_skills},
    {"terminal", check_terminal},
    {"yaml", check_yaml},
});

}  // namespace cordon::fuzz
