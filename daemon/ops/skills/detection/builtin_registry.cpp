#include "ops/skills/detection/registry.h"

namespace cordon::detection {
namespace {

// In the format of --detection-registry. A framework sorts before its language, and none is required, since
// Cordon ships no skills. The cheaper condition of an anyOf comes first.
constexpr std::string_view builtin_rules = R"yaml(
lists:
  - &c [.cpp, .cc, .cxx, .hpp, .hh, .hxx, .h]
  - &js [.js, .jsx, .mjs, .cjs, .ts, .tsx, .mts, .cts]
  - &jvm [.java, .kt]
skills:
  - {skill: c, activation: {fileExtension: .c}}
  - {skill: cpp, activation: {fileExtension: [.cpp, .cc, .cxx, .c++, .cppm, .hpp, .hh, .hxx]}}
  - {skill: cmake, activation: {manifestFile: CMakeLists.txt}}
  - {skill: meson, activation: {manifestFile: meson.build}}
  - {skill: bazel, activation: {manifestFile: [MODULE.bazel, WORKSPACE.bazel, BUILD.bazel]}}
  - {skill: qt, priority: 50, activation: {anyOf: [{owningDependency: [qt, qt5, qt6, qtbase]},
      {sourceImport: {module: [QtCore, QtWidgets, QObject, QApplication, QString], extensions: *c}}]}}
  - {skill: boost, priority: 50, activation: {anyOf: [{owningDependency: [boost, boost-*]},
      {sourceImport: {module: boost, extensions: *c}}]}}
  - {skill: googletest, priority: 50, activation: {anyOf: [{owningDependency: [gtest, googletest]},
      {sourceImport: {module: [gtest, gmock], extensions: *c}}]}}
  - {skill: catch2, priority: 50, activation: {anyOf: [{owningDependency: catch2},
      {sourceImport: {module: catch2, extensions: *c}}]}}

  - {skill: python, activation: {anyOf: [{fileExtension: [.py, .pyi]}, {manifestFile: [pyproject.toml, Pipfile]}]}}
  - {skill: django, priority: 50, companions: python, activation: {anyOf: [{owningDependency: django},
      {sourceImport: {module: django, extensions: .py}}]}}
  - {skill: flask, priority: 50, companions: python, activation: {anyOf: [{owningDependency: flask},
      {sourceImport: {module: flask, extensions: .py}}]}}
  - {skill: fastapi, priority: 50, companions: python, activation: {anyOf: [{owningDependency: fastapi},
      {sourceImport: {module: fastapi, extensions: .py}}]}}
  - {skill: sqlalchemy, priority: 50, companions: python, activation: {anyOf: [{owningDependency: sqlalchemy},
      {sourceImport: {module: sqlalchemy, extensions: .py}}]}}
  - {skill: pytorch, priority: 50, companions: python, activation: {anyOf: [{owningDependency: torch},
      {sourceImport: {module: torch, extensions: .py}}]}}
  - {skill: pytest, priority: 50, companions: python, activation: {anyOf: [{owningDependency: pytest},
      {fileGlob: [pytest.ini, conftest.py]}, {sourceImport: {module: pytest, extensions: .py}}]}}

  - {skill: node, activation: {manifestFile: package.json}}
  - {skill: javascript, activation: {fileExtension: [.js, .jsx, .mjs, .cjs]}}
  - {skill: typescript, activation: {anyOf: [{fileExtension: [.tsx, .mts, .cts]}, {manifestFile: tsconfig.json},
      {fileExtension: .ts, manifestFile: [package.json, deno.json, deno.jsonc]}]}}
  - {skill: react, priority: 50, activation: {anyOf: [{owningDependency: react},
      {sourceImport: {module: react, extensions: *js}}]}}
  - {skill: nextjs, priority: 40, companions: react, activation: {owningDependency: next}}
  - {skill: vue, priority: 50, activation: {anyOf: [{owningDependency: vue}, {fileExtension: .vue}]}}
  - {skill: nuxt, priority: 40, companions: vue, activation: {owningDependency: nuxt}}
  - {skill: svelte, priority: 50, activation: {anyOf: [{owningDependency: svelte}, {fileExtension: .svelte}]}}
  - {skill: angular, priority: 50, activation: {owningDependency: "@angular/core"}}
  - {skill: express, priority: 50, activation: {anyOf: [{owningDependency: express},
      {sourceImport: {module: express, extensions: *js}}]}}
  - {skill: fastify, priority: 50, activation: {owningDependency: fastify}}
  - {skill: nestjs, priority: 40, activation: {owningDependency: "@nestjs/core"}}
  - {skill: vite, priority: 50, activation: {owningDependency: vite}}
  - {skill: jest, priority: 50, activation: {owningDependency: jest}}
  - {skill: vitest, priority: 50, activation: {owningDependency: vitest}}
  - {skill: playwright, priority: 50, activation: {owningDependency: [playwright, "@playwright/test"]}}

  - {skill: rust, activation: {anyOf: [{fileExtension: .rs}, {manifestFile: Cargo.toml}]}}
  - {skill: tokio, priority: 50, companions: rust, activation: {owningDependency: tokio}}
  - {skill: axum, priority: 40, companions: rust, activation: {owningDependency: axum}}
  - {skill: actix-web, priority: 40, companions: rust, activation: {owningDependency: actix-web}}
  - {skill: rocket, priority: 40, companions: rust, activation: {manifestFile: Cargo.toml, owningDependency: rocket}}

  - {skill: go, activation: {anyOf: [{fileExtension: .go}, {manifestFile: go.mod}]}}
  - {skill: gin, priority: 50, companions: go, activation: {owningDependency: github.com/gin-gonic/gin}}
  - {skill: echo, priority: 50, companions: go, activation: {owningDependency: github.com/labstack/echo}}
  - {skill: fiber, priority: 50, companions: go, activation: {owningDependency: github.com/gofiber/fiber}}
  - {skill: chi, priority: 50, companions: go, activation: {owningDependency: github.com/go-chi/chi}}
  - {skill: cobra, priority: 50, companions: go, activation: {owningDependency: github.com/spf13/cobra}}

  - {skill: java, activation: {fileExtension: .java}}
  - {skill: kotlin, activation: {fileExtension: .kt}}
  - {skill: maven, activation: {manifestFile: pom.xml}}
  - {skill: gradle, activation: {manifestFile: ["build.gradle{,.kts}", "settings.gradle{,.kts}"]}}
  - {skill: spring-boot, priority: 50, activation: {anyOf: [{owningDependency: org.springframework.boot},
      {sourceImport: {module: org.springframework.boot, extensions: *jvm}}]}}
  - {skill: quarkus, priority: 50, activation: {anyOf: [{owningDependency: io.quarkus},
      {sourceImport: {module: io.quarkus, extensions: *jvm}}]}}
  - {skill: android, priority: 50, activation: {fileGlob: AndroidManifest.xml}}
  - {skill: junit, priority: 50, activation: {anyOf: [{owningDependency: [junit, org.junit*]},
      {sourceImport: {module: org.junit, extensions: *jvm}}]}}

  - {skill: csharp, activation: {fileExtension: .cs}}
  - {skill: php, activation: {fileExtension: .php}}
  - {skill: ruby, activation: {fileExtension: .rb}}
  - {skill: swift, activation: {fileExtension: .swift}}
  - {skill: shell, activation: {fileExtension: [.sh, .bash]}}
  - {skill: terraform, activation: {fileExtension: .tf}}
  - {skill: docker, activation: {fileGlob: [Dockerfile, "*.Dockerfile", "{docker-,}compose.y{a,}ml"]}}
)yaml";

}  // namespace

const Registry& builtin_registry() {
  static const Registry registry = parse_registry(builtin_rules).value();
  return registry;
}

}  // namespace cordon::detection
