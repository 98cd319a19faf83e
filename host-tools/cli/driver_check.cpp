// `ranvier driver check`: runs the checks of host-tools/conformance on a device, and prints a line for each.
#include <algorithm>

#include "cli/commands.hpp"
#include "conformance/cases.hpp"
#include "conformance/contract.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

// A name selects the check that it names, or all whose names go on from it after a '-'.
std::vector<conformance::Check> selected_checks(std::vector<conformance::Check> checks,
                                                const std::vector<std::string>& names) {
  const auto selects = [](const std::string& name, const std::string& check) {
    return (check + '-').starts_with(name + '-');
  };
  std::vector<std::string> known(checks.size());
  std::ranges::transform(checks, known.begin(), &conformance::Check::name);
  for (const std::string& name : names) {
    if (std::ranges::none_of(known, [&](const std::string& check) { return selects(name, check); }))
      refuse("no check is called {}{}", quote(name), suggestion(name, known));
  }
  std::erase_if(checks, [&](const conformance::Check& check) {
    return !names.empty() &&
           std::ranges::none_of(names, [&](const std::string& name) { return selects(name, check.name); });
  });
  return checks;
}

// Returns the outcome, and what the check said.
std::pair<std::string_view, std::string> outcome_of(const conformance::Check& check) {
  const HeldLog warnings_about_its_network;
  try {
    return {"ok", check.run()};
  } catch (const conformance::Skipped& cause) {
    return {"skipped", cause.what()};
  } catch (const Error& fault) {
    return {"FAILED", fault.what()};
  }
}

}  // namespace

int check_driver(const Options& options) {
  const conformance::Subject subject(options.device, options.device_options);
  std::vector<conformance::Check> checks = conformance::contract_checks(subject);
  const std::filesystem::path cases =
      options.folder.empty() ? subject.options.home / "conformance" : options.folder;
  std::ranges::move(conformance::case_checks(subject, cases), std::back_inserter(checks));
  checks = selected_checks(std::move(checks), options.names);

  fmt::print("{}: {}\n", subject.info.name, subject.info.description);
  std::map<std::string_view, int> counts;
  for (const conformance::Check& check : checks) {
    std::fflush(stdout);  // so that the lines so far are not lost if the driver crashes
    const auto [outcome, detail] = outcome_of(check);
    fmt::print("  {:<7} {}: {}\n", outcome, check.name, detail);
    ++counts[outcome];
  }
  fmt::print("{} passed, {} failed, {} skipped\n", counts["ok"], counts["FAILED"], counts["skipped"]);
  std::fflush(stdout);
  if (counts["FAILED"] != 0)
    throw DeviceError(
        fmt::format("{} fails {} of {} checks", subject.info.name, counts["FAILED"], checks.size()));
  if (counts["ok"] == 0) throw DeviceError(fmt::format("{} can run none of these checks", subject.info.name));
  return 0;
}

}  // namespace ranvier::cli
