#include "conformance/cases.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranvier/session.hpp>

#include "session/event_list.hpp"
#include "session/input_file.hpp"
#include "support/text.hpp"

namespace ranvier::conformance {
namespace {

namespace fs = std::filesystem;

struct Case {
  explicit Case(const fs::path& case_folder) try : folder(case_folder) {
    const nlohmann::json spec = nlohmann::json::parse(std::ifstream(folder / "case.json"));
    steps = spec.at("steps");
    inputs = spec.value("inputs", inputs);
    relative_tolerance = spec.value("rtol", 0.0);
    absolute_tolerance = spec.value("atol", 0.0);
  } catch (const nlohmann::json::exception& error) {
    refuse("{}: {}", (case_folder / "case.json").string(), error.what());
  }

  fs::path folder;
  std::uint64_t steps = 0;
  std::map<std::string, std::string> inputs;
  double relative_tolerance = 0;
  double absolute_tolerance = 0;
};

// Returns how many values it compared.
std::size_t compare_probe(const Case& spec, const fs::path& file, const Recordings& recordings) {
  const std::string probe = quote(file.stem().string());
  const auto recording = recordings.find(file.stem());
  if (recording == recordings.end()) refuse("{}: the network has no probe {}", file.string(), probe);
  const Tensor& found = recording->second.data;
  const RealTensor expected = read_tensor<double>(file);
  if (found.shape != expected.shape)
    refuse("the probe {} has the shape {}, and not {}", probe, list_text(found.shape),
           list_text(expected.shape));
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    const double value = found.reals.empty() ? static_cast<double>(found.values[i]) : found.reals[i];
    const double wanted = expected.values[i];
    if (std::abs(value - wanted) <= spec.absolute_tolerance + spec.relative_tolerance * std::abs(wanted))
      continue;
    refuse("{} of the probe {} is {}, and not {}", element_text(found.shape, i), probe, value, wanted);
  }
  return expected.values.size();
}

std::size_t run_image(const Subject& subject, const Case& spec, const Image& image) {
  Inputs inputs;
  for (const auto& [name, file] : spec.inputs) {
    inputs[name] = is_event_input(image, name) ? as_table(read_input_events(image, name, spec.folder / file))
                                               : read_input_file(image, name, spec.folder / file);
  }
  std::optional<Session> session;
  subject.load(image, [&] { session.emplace(Device(subject.device, subject.options), image); });
  const Recordings recordings =
      session->step(spec.steps, inputs);  // NOLINT(bugprone-unchecked-optional-access)
  std::size_t values = 0;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(spec.folder / "expected", absent))
    values += compare_probe(spec, file, recordings);
  if (values == 0) refuse("{}: it has no expected values", spec.folder.string());
  return values;
}

std::string run_case(const Subject& subject, const fs::path& folder) {
  const Case spec(folder);
  const Network network = Network::load(folder / "network.toml");
  const std::size_t values = run_image(subject, spec, subject.compile(network, subject.profile));
  std::string covered = fmt::format("{} values in {} steps", values, spec.steps);
  if (!subject.runs_any_profile() || network.populations.empty()) return covered;
  try {
    at_place("with the profile 'loihi-like'",
             [&] { run_image(subject, spec, subject.compile(network, BoardProfile::load("loihi-like"))); });
    return covered + ", with two profiles";
  } catch (const Skipped&) {
    return covered;
  }
}

}  // namespace

std::vector<Check> case_checks(const Subject& subject, const fs::path& folder) {
  std::vector<Check> checks;
  std::error_code absent;
  const auto add_if_case = [&](const fs::path& path) {
    if (fs::exists(path / "case.json", absent))
      checks.push_back(
          {fs::canonical(path).filename(), [&subject, path] { return run_case(subject, path); }});
  };
  add_if_case(folder);
  for (const fs::path& path : fs::directory_iterator(folder, absent)) add_if_case(path);
  if (checks.empty())
    refuse("{}: it holds no conformance case, which is a folder with a case.json", folder.string());
  std::ranges::sort(checks, {}, &Check::name);
  return checks;
}

}  // namespace ranvier::conformance
