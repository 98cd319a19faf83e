#include "session/key_writes.hpp"

#include <charconv>

#include "image/conversion.hpp"
#include "image/gather.hpp"
#include "support/numbers.hpp"

namespace ranvier {
namespace {

using std::uint32_t;

double shortest_decimal(float number) {
  const std::string text = fmt::format("{}", number);
  double widened = number;
  std::from_chars(text.data(), text.data() + text.size(), widened);
  return widened;
}

class KeyWriter {
 public:
  KeyWriter(const Session& session, const LiveKeys& live, uint32_t index)
      : session_(session), live_(live), index_(index) {
    writes_[index] = read(index);
    for (const KeyWord& word : key_.words) writes_[word.variable] = read(word.variable);
  }

  // `where` names the number, and is called only to refuse it.
  template <class Where>
  void put(uint32_t lane, double number, Where where) {
    const auto refuse_as = [&](const std::string& fault) {
      refuse("{} is {}, {}{}{}", where(), number, fault, key_.reason.empty() ? "" : ": ", key_.reason);
    };
    const core::Variable& variable = image_.variables[index_];
    writes_[index_][lane] = variable.is_real() ? core::float_bits(convert_number<float>(number, where))
                                               : convert_number<int>(number, where);
    if (number < key_.least || number > key_.greatest) {
      refuse_as(key_.least == key_.greatest ? fmt::format("and in this network it can only be {}", key_.least)
                                            : fmt::format("outside {}..{}", key_.least, key_.greatest));
    }
    for (const KeyWord& word : key_.words) {
      const core::Variable& record = image_.variables[word.variable];
      apply_conversion(word.conversion, number, results_);
      const auto fits = [&](double result) {
        return result >= record.min && result <= record.max && result == std::trunc(result);
      };
      if (results_.size() != record.width || !std::ranges::all_of(results_, fits))
        refuse_as("which this network cannot hold");
      for (std::size_t i = 0; i < results_.size(); ++i)
        writes_[word.variable][i * record.lanes + lane] = static_cast<std::int32_t>(results_[i]);
    }
  }

  VariableWrites finish() {
    for (const auto& [dividend, key] : live_.keys) {
      if (key.divisor == core::none || (dividend != index_ && key.divisor != index_)) continue;
      if (const double ratio = value_of(dividend) / value_of(key.divisor); ratio > key.greatest_ratio) {
        refuse("{} / {} would be {}, and can be at most {}", name_of(dividend), name_of(key.divisor), ratio,
               key.greatest_ratio);
      }
    }
    return std::move(writes_);
  }

 private:
  [[nodiscard]] std::vector<std::int32_t> read(uint32_t variable) const {
    Gather gather;
    gather.add(core::variable_region(image_, variable));
    session_.fetch(gather);
    return {gather.values(0), gather.values(0) + image_.variables[variable].words()};
  }

  [[nodiscard]] double value_of(uint32_t variable) const {
    const std::int32_t word = variable == index_ ? writes_.at(variable)[0] : read(variable)[0];
    return image_.variables[variable].is_real() ? shortest_decimal(core::as_float(word)) : word;
  }

  [[nodiscard]] std::string_view name_of(uint32_t variable) const {
    return image_.name(image_.variables[variable].name);
  }

  const Session& session_;
  const core::ImageView& image_ = session_.metadata().view();
  const LiveKeys& live_;
  uint32_t index_;
  const LiveKey& key_ = live_.keys.at(index_);
  VariableWrites writes_;
  std::vector<double> results_;
};

}  // namespace

VariableWrites plan_key_write(const Session& session, const Symbol& symbol, core::Range rows,
                              const RealTensor& values) {
  const LiveKeys live = LiveKeys::of(session.metadata().view());
  KeyWriter writer(session, live, symbol.variable_index);
  const core::Range lanes = elements_of_rows(symbol, rows);
  for (uint32_t i = 0; i < lanes.count; ++i) {
    const uint32_t at = values.shape.empty() ? 0 : i;
    if (!std::isnan(values.values[at]))
      writer.put(lanes.first + i, values.values[at], [&] { return element_text(values.shape, at); });
  }
  return writer.finish();
}

RealTensor as_meant(const Tensor& given, const Tensor& held) {
  if (given.reals.empty()) return convert_tensor<double>(given);
  RealTensor meant{given.shape, std::vector<double>(given.reals.size())};
  for (std::size_t i = 0; i < given.reals.size(); ++i) {
    const bool is_held = given.shape == held.shape && given.reals[i] == held.reals[i];
    meant.values[i] = is_held ? NAN : convert_number<double>(shortest_decimal(given.reals[i]), [&] {
      return element_text(given.shape, i);
    });
  }
  return meant;
}

}  // namespace ranvier
