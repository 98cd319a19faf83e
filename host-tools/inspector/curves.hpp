// Keeps the value of a chosen element or synapse in each of the latest steps.
#pragma once

#include <chrono>
#include <deque>

#include "inspector/subject.hpp"

namespace ranvier::inspector {

// What a curve follows.
struct CurveTarget {
  std::string name;           // of a variable or a field
  std::uint32_t element = 0;  // or the synapse's target
  std::optional<std::uint32_t> source = {};

  friend auto operator<=>(const CurveTarget&, const CurveTarget&) = default;
};

// How much of a curve a page has been sent.
struct CurveCursor {
  std::uint64_t stretch = 0;
  std::uint64_t next_step = 0;
};

// The values of consecutive steps. A synapse that is absent has NaN.
struct CurvePart {
  std::uint64_t kept_from = 0;  // the page drops what it has of earlier steps
  std::uint64_t first_step = 0;
  std::vector<double> values = {};
};

class Curves {
 public:
  explicit Curves(const Subject& subject) : subject_(subject) {}

  // A curve lasts until nobody has asked for it for a while, so that it outlives a change of the view.
  void ask_for(const CurveTarget& target);
  // Returns the most steps that the slice may have.
  std::uint64_t before_slice();
  // Removes the curves' own probes from the records.
  void after_slice(std::span<Recordings> slice);
  // Detaches those probes until the next slice.
  void detach();
  // For values that are no longer those of what is shown.
  void forget();

  // What the cursor has not passed, and moves it on. Nothing if the curve does not reach the present step.
  std::optional<CurvePart> read(const CurveTarget& target, CurveCursor& cursor) const;

 private:
  struct Curve {
    std::chrono::steady_clock::time_point asked;
    std::string probe;          // while one is attached
    std::uint64_t place = 0;    // of the element in a record
    std::uint64_t stretch = 0;  // a new number whenever the values start afresh
    std::uint64_t next_step = 0;
    std::deque<double> values;
  };

  void attach(const CurveTarget& target, Curve& curve) const;
  void add(Curve& curve, std::uint64_t step, double value);
  [[nodiscard]] double read_synapse(const CurveTarget& target) const;

  const Subject& subject_;
  std::map<CurveTarget, Curve> curves_;
  std::uint64_t stretches_ = 0;
};

}  // namespace ranvier::inspector
