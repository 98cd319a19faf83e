// The digits task: every training image once with its label, class by class, and then the test images.
#pragma once

#include <cstdlib>
#include <numeric>
#include <ranvier/session.hpp>

namespace clp {

constexpr std::uint64_t steps_per_sample = 5;
constexpr std::uint64_t answer_delay = 2;

struct Score {
  int best = 0;  // the nearest prototype has the right class
  int sure = 0;  // and its match reaches the threshold
  int images = 0;
};

class Digits {
 public:
  explicit Digits(const std::filesystem::path& folder)
      : images_(ranvier::read_tensor(folder / "digits_x.npy")),
        digits_(ranvier::read_tensor(folder / "digits_y.npy").values),
        training_(ranvier::read_tensor(folder / "train_order.npy").values),
        testing_(ranvier::read_tensor(folder / "test_index.npy").values) {}

  [[nodiscard]] std::size_t training_images() const { return training_.size(); }

  void train(ranvier::Session& session) const {
    ranvier::Tensor labels{{training_.size(), 1}, {}};
    for (const int image : training_) labels.values.push_back(label_of(image));
    session.step(training_.size() * steps_per_sample, {{"pixels", pixels_of(training_)}, {"label", labels}});
  }

  Score test(ranvier::Session& session) const {
    const ranvier::Tensor answers =
        session.step(testing_.size() * steps_per_sample, {{"pixels", pixels_of(testing_)}}).at("answer").data;
    Score score;
    for (const int image : testing_) {
      const auto row = std::span(answers.values)
                           .subspan((score.images++ * steps_per_sample + answer_delay) * answers.shape[1],
                                    answers.shape[1]);
      const int answer = std::accumulate(row.begin(), row.end(), 0);  // one prototype speaks
      score.best += std::abs(answer) == label_of(image) ? 1 : 0;
      score.sure += answer == label_of(image) ? 1 : 0;
    }
    return score;
  }

 private:
  [[nodiscard]] int label_of(int image) const { return digits_.at(image) + 1; }

  [[nodiscard]] ranvier::Tensor pixels_of(const std::vector<int>& chosen) const {
    const std::uint64_t size = images_.shape.at(1);
    ranvier::Tensor rows{{chosen.size(), size}, {}};
    for (const int image : chosen) {
      for (std::uint64_t pixel = 0; pixel < size; ++pixel) {
        rows.values.push_back(images_.values.at(image * size + pixel));
      }
    }
    return rows;
  }

  ranvier::Tensor images_;
  std::vector<int> digits_;
  std::vector<int> training_;
  std::vector<int> testing_;
};

}  // namespace clp
