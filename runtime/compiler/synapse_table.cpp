#include "compiler/synapse_table.hpp"

#include <fmt/ranges.h>

#include <array>

#include "compiler/column_names.hpp"
#include "support/decimal_marks.hpp"
#include "support/delimited.hpp"
#include "support/npy.hpp"
#include "support/numbers.hpp"

namespace ranvier::compiler {
namespace {

using ColumnNames = std::vector<std::string_view>;

constexpr std::size_t most_titles = 100;
// The columns of a table without a heading, as in PyNN.
constexpr std::array<const char*, 4> usual_columns{"pre", "post", "weight", "delay"};

ColumnNames end_names(bool is_source) {
  if (is_source)
    return {"pre", "presynaptic", "source", "sources", "src", "from", "origin", "sender", "i", "neuron1"};
  return {"post", "postsynaptic", "target",   "targets", "dst",
          "to",   "destination",  "receiver", "j",       "neuron2"};
}

Names cells_of(std::string_view line, char separator) {
  delimited::Cells cells;
  delimited::split(line, separator, cells);
  return {cells.begin(), cells.end()};
}

bool is_numeric(std::string_view cell) { return delimited::parse_number(cell).has_value(); }

bool has_numbers(std::string_view line, char separator) {
  return std::ranges::any_of(cells_of(line, separator), is_numeric);
}

// Whether the cells are 0, 1, 2, ..., as pandas names columns by default.
bool counts_columns(std::span<const std::string> cells) {
  std::size_t next = 0;
  return cells.size() > 1 &&
         std::ranges::all_of(cells, [&](const std::string& cell) { return cell == std::to_string(next++); });
}

}  // namespace

SynapseTable::SynapseTable(const Keys& keys, Names wanted) : wanted_(std::move(wanted)) {
  const auto& value = keys.setting("table").value;
  columns_ = keys.names("columns");
  const auto* path = std::get_if<std::string>(&value);
  const auto* lines = std::get_if<Names>(&value);
  if (path == nullptr && lines == nullptr) numbers_ = keys.reals("table", -HUGE_VAL, HUGE_VAL);
  at_place(keys.place("table"), [&] {
    if (lines != nullptr) bytes_ = fmt::format("{}\n", fmt::join(*lines, "\n"));
    if (path != nullptr) {
      origin_ = keys.path_of(*path).string() + ": ";
      bytes_ = read_checked_file(keys.path_of(*path), [](std::string_view start, std::uint64_t length) {
        (start.starts_with(npy_magic) ? check_npy_start : check_text_start)(start, length);
      });
    }
    try {
      if (bytes_.starts_with(npy_magic)) {
        numbers_ = parse_npy<double>(std::exchange(bytes_, {}));
      } else if (path != nullptr || lines != nullptr) {
        read_text(path != nullptr);
      }
      name_columns();
    } catch (const InputError& error) {
      refuse("{}{}", origin_, error.what());
    }
  });
}

void SynapseTable::read_text(bool is_file) {
  check_text_start(bytes_, bytes_.size());
  text_ = std::make_unique<delimited::Text>(bytes_);
  lines_ = text_->lines;
  while (!lines_.empty() && lines_.front().text.starts_with('#')) lines_ = lines_.subspan(1);
  if (!lines_.empty()) separator_ = delimited::separator_of(lines_.back().text);
  read_comments(lines_.empty() ? SIZE_MAX : lines_.front().number);
  if (!is_headless_ && find_known_heading()) return;
  if (heading_.empty() && lines_.empty()) refuse("it holds no synapses and no heading");
  if (heading_.empty()) skip_titles(is_file);
}

bool SynapseTable::is_known_heading(const Names& cells) const {
  if (!cells.empty() && cells == columns_) return true;
  if (cells.size() < 2 || std::ranges::any_of(cells, is_numeric)) return false;
  const auto has = [&](const ColumnNames& names) {
    return std::ranges::any_of(
        cells, [&](const std::string& cell) { return find_column({cell}, names).has_value(); });
  };
  const auto is_wanted = [&](const std::string& name) { return !is_numeric(name) && has({name}); };
  return (has(end_names(true)) && has(end_names(false))) || has({"weight", "weights", "delay", "delays"}) ||
         std::ranges::any_of(wanted_, is_wanted);
}

// Finds a line that names columns which are known, and fits the line below it. A title may do so too, and
// then gives way to a heading below it.
bool SynapseTable::find_known_heading() {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < std::min(lines_.size(), most_titles); ++i) {
    const char separator = delimited::separator_of(lines_[i].text);
    Names cells = cells_of(lines_[i].text, separator);
    const std::size_t below =
        i + 1 < lines_.size() ? cells_of(lines_[i + 1].text, separator).size() : cells.size();
    // R's write.table leaves out the name of its index column, and quotes the others.
    if (below == cells.size() + 1 && lines_[i].text.starts_with('"')) cells.insert(cells.begin(), "");
    const bool fits = below == cells.size() || (separator != ' ' && below >= 2 && below < cells.size());
    if (fits && is_known_heading(cells)) {
      found = i;
      separator_ = separator;
      heading_ = std::move(cells);
      // Below a heading, a row of names such as "pre_1,post_2" could pass for another.
      if (!has_numbers(lines_.back().text, separator)) break;
    } else if (found || (cells.size() > 1 && is_numeric(cells[0]) && is_numeric(cells[1]))) {
      break;
    }
  }
  if (found) lines_ = lines_.subspan(*found + 1);
  return has_written_heading_ = found.has_value();
}

// PyNN writes "# columns = ['i', 'j', 'weight']", and numpy.savetxt writes "# pre post weight".
void SynapseTable::read_comments(std::size_t end_line) {
  text_->for_each_line(end_line, [&](const delimited::Line& line) {
    const std::string_view words = delimited::trim(line.text, "# \t,;|\"");
    is_headless_ = is_headless_ || words == "no heading";
    if (is_from_pynn_) return;
    if (words.starts_with("columns") && words.find('=') != delimited::npos) {
      is_from_pynn_ = true;
      heading_ = cells_of(delimited::trim(words.substr(words.find('=') + 1), " []()"), ',');
      for (std::string& name : heading_) name = std::string(delimited::trim(name, "'"));
      return;
    }
    Names cells = cells_of(words, delimited::separator_of(words));
    const bool fits = lines_.empty() || cells.size() == cells_of(lines_.back().text, separator_).size();
    if (fits && is_known_heading(cells)) heading_ = std::move(cells);
  });
}

// Above rows of named neurons, an unknown heading looks like a row, so it stays and is refused later.
void SynapseTable::skip_titles(bool is_file) {
  const Names last = cells_of(lines_.back().text, separator_);
  const bool has_indices = last.size() > 1 && is_numeric(last[0]) && is_numeric(last[1]);
  for (; lines_.size() > 1; lines_ = lines_.subspan(1)) {
    Names cells = cells_of(lines_.front().text, separator_);
    if (cells.size() == last.size() && is_index_heading(cells[0]) &&
        counts_columns(std::span(cells).subspan(1))) {
      heading_ = {""};
      heading_.insert(heading_.end(), usual_columns.begin(),
                      usual_columns.begin() + std::min(cells.size() - 1, usual_columns.size()));
      heading_.resize(cells.size());
      continue;
    }
    const auto numbers = static_cast<std::size_t>(std::ranges::count_if(cells, is_numeric));
    const bool is_title = cells.size() != last.size() && (cells.size() == 1 || has_indices) &&
                          !cells.empty() && !is_numeric(cells[0]) && 2 * numbers < last.size();
    const bool is_heading = cells.size() == last.size() && has_indices && numbers == 0;
    if (!is_title && !is_heading) break;
    heading_ = is_heading ? std::move(cells) : Names();
  }
  if (is_file && heading_.empty() && !is_headless_ &&
      counts_columns(cells_of(lines_.front().text, separator_))) {
    refuse(
        "line {} numbers the columns, so it could be a heading or a synapse; if it is a heading, remove it "
        "(in pandas, "
        "header=False), and if it is a synapse, put the line '# no heading' above it",
        lines_.front().number);
  }
}

void SynapseTable::name_columns() {
  const Names& given = columns_;
  if (!text_ && numbers_.shape == Extents{0})
    numbers_.shape = {0, given.empty() ? usual_columns.size() : given.size()};
  if (!text_ && numbers_.shape.size() != 2)
    refuse("its shape is {}, but a table is [synapses, columns]", list_text(numbers_.shape));
  const std::size_t width = !heading_.empty() ? heading_.size()
                            : text_           ? cells_of(lines_.front().text, separator_).size()
                                              : numbers_.shape[1];
  if (width < 2) refuse("it has {} column, and a synapse needs a source and a target", width);
  if (!given.empty()) {
    if (given.size() != width) refuse("it has {} columns, but 'columns' has {} names", width, given.size());
    heading_ = given;
  } else if (heading_.empty()) {
    if (width > usual_columns.size())
      refuse("it has {} columns and no heading; name them in the key 'columns'", width);
    heading_.assign(usual_columns.begin(), usual_columns.begin() + width);
  }
}

bool SynapseTable::may_begin_with_row() const {
  return has_written_heading_ && columns_.empty() && !lines_.empty() &&
         !has_numbers(lines_.back().text, separator_);
}

std::size_t SynapseTable::column(const std::string& given) const {
  if (const auto exact = std::ranges::find(heading_, given); exact != heading_.end())
    return exact - heading_.begin();
  for (std::size_t i = 0; i < heading_.size(); ++i) {
    if (given == std::to_string(i + 1)) return i;
  }
  if (const auto found = find_column(heading_, {given})) return *found;
  refuse("{}the table has no column {}{}", origin_, quote(given), suggestion(given, heading_));
}

std::size_t SynapseTable::end_column(bool is_source) const {
  const char* key = is_source ? "pre" : "post";
  std::optional<std::size_t> found;
  try {
    found = find_column(heading_, end_names(is_source));
  } catch (const InputError& error) {
    refuse("{}{}; choose one with {} = \"column(NAME)\"", origin_, error.what(), key);
  }
  if (found) return *found;
  // If neither end has a known name, they are the first two columns.
  const std::size_t first = is_index_heading(heading_[0]) ? 1 : 0;
  const auto is_taken = [&](std::size_t i) {
    return i >= heading_.size() || column_for("weights") == i || column_for("delays") == i;
  };
  if (!find_column(heading_, end_names(!is_source)) && !is_taken(first) && !is_taken(first + 1))
    return first + (is_source ? 0 : 1);
  refuse("{}no column is called '{}'; write {} = \"column(NAME)\"{}", origin_, key, key, choices(heading_));
}

std::optional<std::size_t> SynapseTable::column_for(std::string_view key) const {
  ColumnNames names{key};
  if (key.ends_with('s')) names.push_back(key.substr(0, key.size() - 1));
  try {
    if (const auto found = find_column(heading_, names); found || key != "weights") return found;
    return find_column(heading_, {"w", "value", "strength", "syn_count", "count", "synapses", "nbr"});
  } catch (const InputError& error) {
    refuse("{}{}; choose one with {} = \"column(NAME)\"", origin_, error.what(), key);
  }
}

void SynapseTable::for_each_cell(std::size_t column,
                                 const std::function<void(std::size_t, Cell)>& visit) const {
  delimited::Cells cells;
  const bool may_be_short = has_written_heading_ && separator_ != ' ';
  for (std::size_t row = 0; row < rows(); ++row) {
    if (!text_) {
      visit(row, {"", numbers_.values[row * heading_.size() + column]});
      continue;
    }
    delimited::split(lines_[row].text, separator_, cells);
    if (cells.size() > heading_.size() || (cells.size() < heading_.size() && !may_be_short)) {
      refuse("{}line {} has {} cells, but the table has {} columns", origin_, lines_[row].number,
             cells.size(), heading_.size());
    }
    if (column >= cells.size() || cells[column].empty()) refuse("{} is empty", place(row, column));
    // A word is never a number here, so that a neuron may be called "inf", and names are read quickly.
    const bool is_word = cells[column].find_first_of("+-.,0123456789") != 0;
    visit(row, {cells[column], is_word ? std::nullopt : delimited::parse_number(cells[column])});
  }
}

std::vector<double> SynapseTable::numbers(std::size_t column) const {
  std::vector<double> all(rows());
  delimited::DecimalMarks marks;
  for_each_cell(column, [&](std::size_t row, Cell cell) {
    const auto where = [&] { return place(row, column); };
    if (!cell.number) refuse("{} is {}, not a number", where(), quote(cell.text));
    if (text_) marks.note(cell.text, where);
    all[row] = convert_number<double>(*cell.number, where);
  });
  marks.check(separator_ == ';');
  return all;
}

std::string SynapseTable::place(std::size_t row, std::size_t column) const {
  return fmt::format("{}{} {}, column {}", origin_, text_ ? "line" : "row", text_ ? lines_[row].number : row,
                     quote(heading_[column]));
}

}  // namespace ranvier::compiler
