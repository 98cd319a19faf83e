#include "inspector/curves.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/numbers.hpp"

namespace ranvier::inspector {
namespace {

constexpr std::size_t curve_steps = 10'000;
constexpr std::chrono::seconds curve_lifetime{2};

}  // namespace

void Curves::ask_for(const CurveTarget& target) { curves_[target].asked = std::chrono::steady_clock::now(); }

void Curves::attach(const CurveTarget& target, Curve& curve) const {
  const Extents shape = describe(subject_.image(), target.name).shape;
  const std::uint64_t each = shape.empty() ? 1 : element_count(shape) / shape[0];
  Probe probe{unused_probe_name(), target.name};
  if (!shape.empty()) probe.rows = {target.element / each, 1};
  subject_.attach(probe);
  curve.probe = probe.name;
  curve.place = target.element % each;
}

std::uint64_t Curves::before_slice() {
  const auto now = std::chrono::steady_clock::now();
  std::uint64_t most = UINT64_MAX;
  for (auto each = curves_.begin(); each != curves_.end();) {
    auto& [target, curve] = *each;
    if (now - curve.asked > curve_lifetime) {
      if (!curve.probe.empty()) subject_.detach(curve.probe);
      each = curves_.erase(each);
      continue;
    }
    // A device records variables as it runs, but must stop for a synapse to be read.
    if (target.source) {
      most = 1;
    } else if (curve.probe.empty()) {
      attach(target, curve);
    }
    ++each;
  }
  return most;
}

void Curves::add(Curve& curve, std::uint64_t step, double value) {
  if (curve.values.empty() || step != curve.next_step) {
    curve.values.clear();
    curve.stretch = ++stretches_;
  }
  if (curve.values.size() == curve_steps) curve.values.pop_front();
  curve.values.push_back(value);
  curve.next_step = step + 1;
}

double Curves::read_synapse(const CurveTarget& target) const {
  const Request request{target.name, RowRange{target.element, 1}, true,
                        RowRange{target.source.value_or(0), 1}};
  const Tensor list = std::move(subject_.shown().read({request}).values[0]);
  if (list.values.empty()) return NAN;
  return list.reals.empty() ? static_cast<double>(list.values[2]) : double{list.reals[0]};
}

void Curves::after_slice(std::span<Recordings> slice) {
  const std::uint64_t step = subject_.steps_done();
  for (auto& [target, curve] : curves_) {
    if (target.source && curve.next_step != step + 1) add(curve, step, read_synapse(target));
    if (curve.probe.empty()) continue;
    const auto [data, first_step, records] = subject_.take(slice, curve.probe);
    for (std::uint64_t record = records - std::min<std::uint64_t>(records, curve_steps); record < records;
         ++record) {
      const std::uint64_t at = record * (element_count(data.shape) / records) + curve.place;
      add(curve, first_step + record,
          data.reals.empty() ? static_cast<double>(data.values[at]) : double{data.reals[at]});
    }
  }
}

void Curves::detach() {
  for (auto& [target, curve] : curves_) {
    if (!curve.probe.empty()) subject_.detach(std::exchange(curve.probe, ""));
  }
}

void Curves::forget() {
  for (auto& [target, curve] : curves_) curve.values.clear();
}

std::optional<CurvePart> Curves::read(const CurveTarget& target, CurveCursor& cursor) const {
  const auto found = curves_.find(target);
  if (found == curves_.end()) return std::nullopt;
  const Curve& curve = found->second;
  if (curve.values.empty() || curve.next_step != subject_.steps_done() + 1) return std::nullopt;
  const std::uint64_t kept_from = curve.next_step - curve.values.size();
  const std::uint64_t first =
      cursor.stretch == curve.stretch ? std::max(kept_from, cursor.next_step) : kept_from;
  cursor = {curve.stretch, curve.next_step};
  return CurvePart{
      kept_from,
      first,
      {curve.values.begin() + static_cast<std::ptrdiff_t>(first - kept_from), curve.values.end()}};
}

}  // namespace ranvier::inspector
