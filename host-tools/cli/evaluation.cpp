// Writes the answers, scores and confusion matrix of an evaluation, and prints its accuracy and NeuroBench's
// measures.
#include "cli/evaluation.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/tables.hpp"
#include "nir/names.hpp"
#include "plot/confusion.hpp"
#include "support/npy.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

namespace fs = std::filesystem;

std::string measures_json(const nir::Measures& measures) {
  using Size = nir::Measures::Size;
  using Activity = nir::Measures::Activity;
  const auto or_null = [](const auto& part, auto member) {
    return part ? nlohmann::json(*part.*member) : nlohmann::json();
  };
  const nlohmann::json all{
      {"footprint_bytes", or_null(measures.size, &Size::footprint_bytes)},
      {"weights", or_null(measures.size, &Size::weights)},
      {"connection_sparsity", or_null(measures.size, &Size::connection_sparsity)},
      {"activation_sparsity", or_null(measures.activity, &Activity::activation_sparsity)},
      {"dense_operations", or_null(measures.activity, &Activity::dense_operations)},
      {"effective_macs", or_null(measures.activity, &Activity::effective_macs)},
      {"effective_acs", or_null(measures.activity, &Activity::effective_acs)},
      {"rows", or_null(measures.activity, &Activity::rows)},
      {"spikes", or_null(measures.activity, &Activity::spikes)},
      {"why_absent", measures.why_absent.empty() ? nlohmann::json() : nlohmann::json(measures.why_absent)}};
  return all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void print_measures(const nir::Measures& measures) {
  TableRows rows;
  if (const auto& size = measures.size) {
    rows.push_back({"footprint", fmt::format("{} bytes", size->footprint_bytes)});
    rows.push_back({"connection sparsity",
                    fmt::format("{:.4f} of {} weights", size->connection_sparsity, size->weights)});
  }
  if (const auto& activity = measures.activity) {
    const auto operations = [&](double count) {
      return fmt::format("{:.1f} a sample, {:.1f} a row", count, count / activity->rows);
    };
    rows.push_back({"activation sparsity", fmt::format("{:.4f}", activity->activation_sparsity)});
    rows.push_back({"dense synaptic operations", operations(activity->dense_operations)});
    rows.push_back({"effective MACs", operations(activity->effective_macs)});
    rows.push_back({"effective ACs", operations(activity->effective_acs)});
  } else {
    rows.push_back({measures.size ? "without --activity" : "none", measures.why_absent});
  }
  fmt::print("NeuroBench's measures:\n{}", table_text(rows, "  "));
}

}  // namespace

void write_answers(const fs::path& folder, const nir::DataSets& data, const nir::Evaluation& result) {
  const nir::DataSet* labelled = &data.begin()->second;
  for (const auto& [name, set] : data) labelled = set.labels.empty() ? labelled : &set;
  make_folder(folder);
  PendingFile scores(folder / "scores.npy");
  write_npy(scores, result.scores);
  PendingFile answers(folder / "answers.csv");
  answers.append(result.right ? "sample,answer,label\n" : "sample,answer\n");
  for (std::size_t i = 0; i < result.answers.size(); ++i) {
    answers.append(fmt::format("{},{}{}\n", csv_text(nir::printable(labelled->names[i])), result.answers[i],
                               result.right ? fmt::format(",{}", labelled->labels[i]) : ""));
  }
  std::optional<PendingFile> confusion;
  if (result.right) {
    confusion.emplace(folder / "confusion.png");
    confusion->append(plot::draw_confusion(result.labels, result.answers).png());
    confusion->close();
  }
  std::error_code absent;
  const bool replaces_answers = fs::exists(folder / "answers.csv", absent);
  scores.close();
  answers.close();
  scores.commit();
  answers.commit();
  if (confusion) {
    confusion->commit();
  } else if (replaces_answers) {
    fs::remove(folder / "confusion.png", absent);  // it shows the answers that have just been replaced
  }
}

void keep_answers(const fs::path& folder, const nir::DataSets& data, const nir::Evaluation& result) {
  if (folder.empty() || result.answers.empty()) return;
  try {
    write_answers(folder, data, result);
    fmt::print("{}: the answers for the first {} samples\n", folder.string(), result.answers.size());
  } catch (const InputError& error) {
    fmt::print("{}\n", error.what());
  }
}

void print_evaluation(const nir::Evaluation& result, Session& session, double seconds, bool as_json) {
  const std::size_t samples = result.answers.size();
  const double accuracy =
      static_cast<double>(result.right.value_or(0)) / static_cast<double>(std::max<std::size_t>(samples, 1));
  if (as_json) {
    fmt::print(
        R"({{"samples": {}, "right": {}, "accuracy": {}, "ties": {}, "steps": {}, "seconds": {}, "device_seconds": {}, "answers": [{}], "neurobench": {}}})"
        "\n",
        samples, result.right ? fmt::to_string(*result.right) : "null",
        result.right ? fmt::to_string(accuracy) : "null", result.ties, result.steps, seconds,
        session.busy_seconds() + result.batch_seconds, fmt::join(result.answers, ", "),
        measures_json(result.measures));
    return;
  }
  fmt::print("{} samples, {} steps on {} in {:.3f} s\n", samples, result.steps, session.device().info().name,
             seconds);
  if (result.right) {
    fmt::print("{} of {} right: {:.2f}%\n", *result.right, samples, 100 * accuracy);
  } else {
    const std::size_t shown = std::min<std::size_t>(samples, 30);
    fmt::print("answers: {}{}\n", fmt::join(std::span(result.answers).first(shown), " "),
               shown < samples ? " ..." : "");
  }
  print_measures(result.measures);
}

}  // namespace ranvier::cli
