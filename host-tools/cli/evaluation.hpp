// What `ranvier evaluate` writes and prints.
#pragma once

#include <ranvier/nir.hpp>

namespace ranvier::cli {

void write_answers(const std::filesystem::path& folder, const nir::DataSets& data,
                   const nir::Evaluation& result);
// Writes the answers so far after a failure. An error in writing is only printed, so that it does not hide
// that failure.
void keep_answers(const std::filesystem::path& folder, const nir::DataSets& data,
                  const nir::Evaluation& result);
void print_evaluation(const nir::Evaluation& result, Session& session, double seconds, bool as_json);

}  // namespace ranvier::cli
