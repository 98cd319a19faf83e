// ranvier-fuzz CORPUS [libFuzzer's options]. The folder's name is the target's, and its samples are put
// there.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "fuzz/targets.hpp"
#include "support/files.hpp"

namespace {

const test::fuzz::Target* chosen_target = nullptr;

// A finding is replayed by naming its file in place of the folder.
const test::fuzz::Target* target_in(const std::filesystem::path& path) {
  for (const test::fuzz::Target* target : test::fuzz::all_targets) {
    if (target->name == path.filename() || target->name == path.parent_path().filename()) return target;
  }
  return nullptr;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  spdlog::set_level(spdlog::level::off);
  static doctest::Context context;
  context.setAsDefaultForAssertsOutOfTestCases();
  context.setAssertHandler([](const doctest::AssertData& failed) {
    fmt::print(stderr, "{}:{}: {} is {}\n", failed.m_file, failed.m_line, failed.m_expr,
               failed.m_decomp.c_str());
    std::abort();
  });
  const std::filesystem::path corpus = *count > 1 ? (*arguments)[1] : "";
  chosen_target = target_in(corpus);
  if (chosen_target == nullptr) {
    fmt::print(stderr, "name a folder after one of the targets:");
    for (const test::fuzz::Target* target : test::fuzz::all_targets) fmt::print(stderr, " {}", target->name);
    fmt::print(stderr, "\n");
    std::exit(2);
  }
  // This also loads the plugins and the driver, before libFuzzer counts what there is to cover.
  for (int number = 0; const std::string& sample : chosen_target->samples()) {
    chosen_target->run(sample);
    if (!std::filesystem::is_directory(corpus)) continue;
    ranvier::PendingFile file(corpus / fmt::format("sample-{}", number++));
    file.append(sample);
    file.commit();
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen_target->run({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
