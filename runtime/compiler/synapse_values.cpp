#include "compiler/synapse_values.hpp"

#include "compiler/column_names.hpp"
#include "compiler/samplers.hpp"

namespace ranvier::compiler {

SynapseValues::SynapseValues(const Keys& keys, const ranvier_parameter& parameter, WiringRule& rule,
                             DrawKey draws, std::vector<std::string>& warnings)
    : parameter_(parameter), rule_(rule), draws_(draws), is_integer_(parameter.type == RANVIER_INTEGER) {
  const std::string key = parameter.name;
  const SynapseTable* table = rule.table();
  const std::optional<Formula> formula = keys.formula(key);
  const std::string place = keys.place(keys.has(key) || table == nullptr ? key : "table");
  const std::optional<std::size_t> own_column = table != nullptr && !keys.has(key)
                                                    ? at_place(place, [&] { return table->column_for(key); })
                                                    : std::nullopt;
  if (!formula && !own_column) {
    if (table != nullptr && !keys.has(key) && (parameter.flags & RANVIER_REQUIRED) != 0) {
      keys.fail("table", "it has no column of {}; give that key a number, or \"column(NAME)\"{}", quote(key),
                choices(table->heading()));
    }
    read_array(keys);
    return;
  }
  if (formula) {
    scale_ = formula->scale;
    offset_ = formula->offset;
    if (formula->name == "distance") geometry_ = &rule.geometry();
  }
  std::string warning;
  at_place(place, [&] {
    if (own_column) {
      const std::string_view conversion =
          "delays are further steps, so write delays = \"column(delay) / DT - 1\", with the step's length "
          "for DT";
      const std::string& heading = table->heading()[*own_column];
      const bool counts_steps = is_delay() && is_integer_;  // real delays are in ms
      if (is_delay() && !is_integer_ && has_word(heading, "s"))
        refuse("the column {} holds seconds, so write delays = \"1000 * column(NAME)\"", quote(heading));
      if (counts_steps && (has_word(heading, "ms") || has_word(heading, "s")))
        refuse("the column {} holds times, but {}", quote(heading), conversion);
      if (counts_steps && table->is_from_pynn()) refuse("PyNN's delays are in ms, but here {}", conversion);
      read_column(*own_column, false, warning);
    } else if (formula->name == "column") {
      if (table == nullptr) refuse("it names a column, which needs the key 'table'");
      read_column(table->column(*formula->texts({"name"}, 1)[0]), formula->has_arithmetic, warning);
    } else if (geometry_ != nullptr) {
      static_cast<void>(formula->texts({}, 0));
      read_distance(rule.longest_synapse());
    } else {
      read_distribution(*formula, warning);
    }
  });
  if (!warning.empty()) warnings.push_back(place + ": " + warning);
}

void SynapseValues::set_extremes(double one, double other) {
  least_ = std::min(stored(one), stored(other));
  greatest_ = std::max(stored(one), stored(other));
}

void SynapseValues::read_array(const Keys& keys) {
  const char* key = parameter_.name;
  array_ = keys.read(parameter_, rule_.targets().shape());
  const Extents& shape = is_integer_ ? array_.integers.shape : array_.reals.shape;
  const Extents matrix{rule_.targets().size(), rule_.sources().size()};
  const std::optional<std::uint64_t> length = rule_.list_length();
  if (length && shape == Extents{*length}) {
    kind_ = Kind::list;
  } else if (shape == matrix) {
    kind_ = Kind::matrix;
  } else if (shape == Extents{2} && !length) {
    kind_ = Kind::range;
    if (given(0) > given(1)) keys.fail(key, "low, {}, is above high, {}", given(0), given(1));
  } else if (!shape.empty()) {
    keys.fail(key, "its shape is {}, but it is one number, {}, or [post, pre], which is {}", list_text(shape),
              length ? fmt::format("a list of {}", *length) : "[low, high]", list_text(matrix));
  }
  const auto bound = [&](const auto& values) {
    if (values.empty()) return;
    const auto [low, high] = std::ranges::minmax(values);
    set_extremes(low, high);
  };
  bound(array_.integers.values);
  bound(array_.reals.values);
}

void SynapseValues::read_column(std::size_t column, bool may_round, std::string& warning) {
  kind_ = Kind::list;
  column_ = column;
  const SynapseTable& table = *rule_.table();
  const std::vector<double>& numbers = array_.reals.values = table.numbers(column);
  std::uint64_t vanished = 0;
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const double value = stored(numbers[row]);
    if (!may_round && value != numbers[row]) {
      refuse(
          "{} is {}, which is not an integer; a factor, as in {} = \"1000 * column({})\", scales and rounds "
          "it",
          table.place(row, column), numbers[row], parameter_.name, table.heading()[column]);
    }
    if (value < parameter_.min || value > parameter_.max) {
      refuse("{} is {}, {}outside {}..{}", table.place(row, column), numbers[row],
             may_round ? fmt::format("which gives {}, ", value) : "", parameter_.min, parameter_.max);
    }
    vanished += offset_ == 0 && value == 0 && numbers[row] != 0 ? 1 : 0;
  }
  if (vanished != 0) warning = fmt::format("{} of {} values are rounded to 0", vanished, numbers.size());
  if (numbers.empty()) {
    least_ = greatest_ = std::clamp(0.0, parameter_.min, parameter_.max);
    return;
  }
  const auto [low, high] = std::ranges::minmax(numbers);
  set_extremes(low, high);
}

void SynapseValues::read_distribution(const Formula& formula, std::string& warning) {
  kind_ = Kind::distribution;
  RandomDistribution& drawn = distribution_.emplace(formula);
  drawn.fit(formula, parameter_);
  set_extremes(drawn.least(), drawn.greatest());
  least_ = std::clamp(least_, parameter_.min, parameter_.max);
  greatest_ = std::clamp(greatest_, parameter_.min, parameter_.max);
  const double spread = std::abs(scale_) * (drawn(0.84) - drawn(0.16));
  if (is_integer_ && spread > 0 && spread < 1) {
    warning =
        fmt::format("draws are rounded to integers, which loses this narrow distribution: most become {}",
                    stored(drawn(0.5)));
  }
}

void SynapseValues::read_distance(double longest) {
  kind_ = Kind::distance;
  set_extremes(0, longest);
  if (least_ < parameter_.min || greatest_ > parameter_.max)
    refuse("for distances up to {:.6g} it gives {}..{}, outside {}..{}", longest, least_, greatest_,
           parameter_.min, parameter_.max);
}

void SynapseValues::given_row(std::uint32_t source, std::span<const std::uint32_t> targets,
                              double* out) const {
  const std::size_t count = targets.size();
  if (kind_ == Kind::range && is_integer_) {
    std::vector<std::int32_t> drawn(count);
    draw_uniform(draws_.stream, source, draws_.purpose, array_.integers.values[0], array_.integers.values[1],
                 count, drawn.data());
    std::ranges::copy(drawn, out);
    return;
  }
  RandomDraws draws(draws_.stream, source, draws_.purpose);
  for (std::size_t i = 0; i < count; ++i) {
    if (targets[i] >= rule_.targets().size()) throw std::out_of_range("no such target");
    switch (kind_) {
      case Kind::constant:
        out[i] = array_.given || (parameter_.flags & RANVIER_HAS_DEFAULT) != 0 ? given(0) : 0;
        break;
      case Kind::range: out[i] = given(0) + (given(1) - given(0)) * draws.fraction(); break;
      case Kind::matrix: out[i] = given(std::uint64_t{targets[i]} * rule_.sources().size() + source); break;
      case Kind::list: out[i] = given(rule_.place_in_list(source, i).value()); break;
      case Kind::distribution: out[i] = (*distribution_)(draws.fraction()); break;
      case Kind::distance: out[i] = geometry_->distance(source, targets[i]); break;
    }
  }
}

void SynapseValues::row(std::uint32_t source, std::span<const std::uint32_t> targets, double* out) const {
  if (source >= rule_.sources().size()) throw std::out_of_range("no such source");
  given_row(source, targets, out);
  // The extremes came from an approximate quantile, so a draw could pass them by a hair.
  for (double& value : std::span(out, targets.size())) value = std::clamp(stored(value), least_, greatest_);
}

}  // namespace ranvier::compiler
