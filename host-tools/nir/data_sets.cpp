// Finds samples and their labels in files and folders.
#include <charconv>
#include <cstring>
#include <ranvier/nir.hpp>

#include "events.hpp"
#include "maps.hpp"
#include "spike_sets.hpp"
#include "support/cells.hpp"
#include "support/npy.hpp"
#include "support/numbers.hpp"
#include "support/tensor.hpp"

namespace ranvier::nir {
namespace {

namespace fs = std::filesystem;

constexpr const char* usual_labels = "labels.csv";
constexpr std::array sample_extensions{".npy", ".npz", ".bin", ".bs2", ".csv", ".aedat4", ".raw"};

// How many axes come before those of one row, which may be flat.
std::optional<std::size_t> leading_axes(const Extents& given, const Extents& shape) {
  if (given.size() >= shape.size() && std::equal(shape.rbegin(), shape.rend(), given.rbegin()))
    return given.size() - shape.size();
  if (!given.empty() && given.back() == size_of(shape)) return given.size() - 1;
  if (given.size() == 1 && size_of(shape) == 1) return 1;
  return std::nullopt;
}

std::size_t require_axes(const Extents& given, const Extents& shape, const Framing& framing,
                         bool may_be_many) {
  const std::size_t own = framing.repeat != 0 ? 0 : 1;
  const std::optional<std::size_t> axes = leading_axes(given, shape);
  if (axes && *axes >= own && *axes <= own + (may_be_many ? 1 : 0)) return *axes - own;
  refuse("its shape is {}, but a sample is [{}{}{}", list_text(given), own == 0 ? "" : "rows, ",
         list_text(shape).substr(1), axes == 0 ? "; say how often to repeat a single row" : "");
}

TableHints sample_hints(const Extents& shape) {
  TableHints hints;
  if (size_of(shape) != 4) hints.list_columns = event_list_columns();
  // A table that is not [rows, size] can only be a single row of the input's own shape.
  hints.rows = [shape](std::uint64_t columns) {
    const bool is_one_row = size_of(shape) > 1 && size_of(shape) != columns;
    return is_one_row ? TableHints::Rows(shape.front()) : std::nullopt;
  };
  return hints;
}

std::string only_array_of(const Bytes& archive) {
  const std::map<std::string, Bytes> members = zip_members(archive);
  if (members.size() != 1 || !members.begin()->first.ends_with(".npy"))
    refuse("it is a zip archive, but neither of events, which name x and t, nor of a single .npy array");
  const Bytes& array = members.begin()->second;
  check_npy_start(array.start(piece_bytes), array.size);
  return array.whole();
}

// A table of four columns holds events, unless it can be rows of the input.
Sample read_sample(const RecordingName& name, const Bytes& file, const Extents& shape,
                   const Framing& framing) {
  const bool may_be_rows = size_of(shape) == 4 || (!shape.empty() && shape.size() <= 2 && shape.back() == 4);
  if (auto events = find_events(name, file, {size_of(shape), !may_be_rows, framing.time_unit}))
    return std::move(*events);
  return at_place(name.file.string(), [&]() -> Sample {
    const std::string start = file.start(piece_bytes);
    if (file.size > start.size() && !is_zip(start))
      (start.starts_with(npy_magic) ? check_npy_start : check_text_start)(start, file.size);
    const std::string bytes = is_zip(start) ? only_array_of(file) : file.whole();
    RealTensor table = bytes.starts_with(npy_magic) ? parse_npy<double>(bytes)
                                                    : parse_delimited<double>(bytes, sample_hints(shape));
    if (table.shape.size() == 2 && table.shape[1] == 4 && !leading_axes(table.shape, shape))
      return from_columns(table, framing.time_unit);
    return table;
  });
}

std::optional<int> number_in(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

// Reads labels from lines of a file's name and its label, perhaps after an index column. Empty if the file is
// not of that kind.
std::map<std::string, int> labels_by_name(const fs::path& file) {
  const std::string bytes = read_file(file);
  if (bytes.starts_with(npy_magic)) return {};
  const delimited::Text text(bytes);
  // A name may hold spaces and separators, so the separator is the one before the label.
  const std::string_view last = delimited::trim(text.sample, " \t,;|");
  const std::size_t mark = last.find_last_of(",;|\t");
  const char separator = mark == delimited::npos ? ' ' : last[mark];
  const std::string padding{' ', '\t', '"', separator};
  const auto cut = [&](std::string_view line) {
    line = delimited::trim(line, padding);
    const std::size_t at = line.rfind(separator);
    std::string_view name = delimited::trim(line.substr(0, at), padding);
    const std::size_t first = name.find(separator);
    if (first != delimited::npos && separator != ' ' &&
        number_in(delimited::trim(name.substr(0, first), padding)))
      name = delimited::trim(name.substr(first), padding);
    return std::pair(name, at == delimited::npos ? "" : delimited::trim(line.substr(at), padding));
  };
  const auto is_file = [](std::string_view name) {
    return std::ranges::count(sample_extensions, fs::path(name).extension().string()) != 0;
  };
  std::map<std::string, int> labels;
  for (const delimited::Line& line : text.lines) {
    const auto [name, cell] = cut(line.text);
    const std::optional<double> label = delimited::parse_number(cell);
    // What comes before the first file is a title or a heading.
    if (labels.empty() && !is_file(name)) continue;
    at_place(fmt::format("{}:{}", file.string(), line.number), [&, name = name] {
      if (!label) refuse("a line has a file's name and then its label, which is an integer");
      if (!labels.emplace(name, convert_number<int>(*label, [] { return "the label"; })).second)
        refuse("{} has a label already", quote(name));
    });
  }
  return labels;
}

void add_labels(DataSet& data, const fs::path& file) {
  std::map<std::string, int> named = labels_by_name(file);
  if (named.empty()) {
    const Tensor list =
        read_array<int>(file, {[&](std::uint64_t columns) {
                          return columns == 1 ? TableHints::Rows(data.names.size()) : std::nullopt;
                        }});
    if (list.values.size() != data.names.size()) {
      refuse("{}: it has {} labels, and there are {} samples", file.string(), list.values.size(),
             data.names.size());
    }
    data.labels = list.values;
    return;
  }
  for (const std::string& name : data.names) {
    const auto entry = named.extract(name);
    if (!entry) refuse("{}: it has no label for {}", file.string(), quote(name));
    data.labels.push_back(entry.mapped());
  }
  if (!named.empty()) {
    data.warnings.push_back(fmt::format("{}: {} of its labels have no sample, such as {}", file.string(),
                                        named.size(), quote(named.begin()->first)));
  }
}

void list_samples(DataSet& data, const fs::path& folder, const fs::path& labels) {
  std::vector<std::string> others;
  std::error_code failed;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::follow_directory_symlink, failed),
       end;
       entry != end; entry.increment(failed)) {
    const fs::path& file = entry->path();
    std::error_code absent;
    const bool is_hidden = file.filename().string().starts_with('.');
    if (is_hidden) entry.disable_recursion_pending();
    if (is_hidden || entry->is_directory(absent) || file == folder / usual_labels ||
        fs::equivalent(file, labels, absent))
      continue;
    const bool is_sample = std::ranges::count(sample_extensions, file.extension().string()) != 0;
    (is_sample ? data.names : others).push_back(file.lexically_relative(folder));
  }
  if (failed) refuse("{}: cannot be read: {}", folder.string(), failed.message());
  if (data.names.empty())
    refuse("{}: it holds no .npy, .npz, .csv, .bin, .aedat4 or .raw file", folder.string());
  // Numbers in names count by their value, so 2.npy comes before 10.npy.
  std::ranges::sort(data.names, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  if (!others.empty()) {
    data.warnings.push_back(fmt::format("{}: {} files are not samples, such as {}", folder.string(),
                                        others.size(), quote(std::ranges::min(others))));
  }
}

// Takes the labels from the names of subfolders, if every sample lies in a subfolder that is named by number.
std::vector<int> labels_by_folder(const std::vector<std::string>& names) {
  std::vector<int> labels;
  for (const std::string& name : names) {
    const std::optional<int> label = number_in(fs::path(name).parent_path().filename().string());
    if (!label) return {};
    labels.push_back(*label);
  }
  return labels;
}

DataSet open_folder(const fs::path& folder, const Extents& shape, const Framing& framing,
                    const fs::path& labels) {
  DataSet data{.framing = framing};
  list_samples(data, folder, labels);
  data.sample = [=, names = data.names](std::size_t index) {
    const fs::path file = folder / names.at(index);
    Sample sample = read_sample(RecordingName(file), Bytes::of_file(file), shape, framing);
    if (const auto* rows = std::get_if<RealTensor>(&sample))
      at_place(file.string(), [&] { require_axes(rows->shape, shape, framing, false); });
    return sample;
  };
  if (!labels.empty()) return data;
  if (fs::exists(folder / usual_labels)) {
    add_labels(data, folder / usual_labels);
  } else {
    data.labels = labels_by_folder(data.names);
  }
  return data;
}

DataSet open_spike_set(const RecordingName& name, const Framing& framing) {
  const std::string place = name.file.string();
  const auto set = at_place(place, [&] { return std::make_shared<SpikeSet>(name.file); });
  const std::uint64_t first = name.index.value_or(0);
  if (first >= set->size()) refuse("{}: it has no sample {}, but only {}", place, first, set->size());
  DataSet data{.framing = framing};
  for (std::uint64_t i = first; i < (name.index ? first + 1 : set->size()); ++i) {
    data.names.push_back(fmt::format("{}[{}]", name.file.filename().string(), i));
    if (!set->labels().empty()) data.labels.push_back(set->labels()[i]);
  }
  data.sample = [=](std::size_t index) {
    return at_place(place, [&] { return set->sample(first + index); });
  };
  return data;
}

DataSet open_file(const fs::path& file, const Extents& shape, const Framing& framing) {
  const RecordingName recording(file);
  const Bytes bytes = Bytes::of_file(recording.file);
  if (is_hdf5(bytes.start(8))) return open_spike_set(recording, framing);
  Sample sample = read_sample(recording, bytes, shape, framing);
  DataSet data{.names = {""}, .framing = framing};
  if (auto* rows = std::get_if<RealTensor>(&sample)) {
    data = at_place(file.string(), [&] { return DataSet::of(std::move(*rows), shape, framing); });
  } else {
    data.sample = [sample = std::move(sample)](std::size_t) { return sample; };
  }
  for (std::string& name : data.names)
    name = file.filename().string() + (data.names.size() == 1 ? "" : "[" + name + "]");
  return data;
}

}  // namespace

DataSet DataSet::of(RealTensor samples, const Extents& shape, const Framing& framing) {
  require_whole(samples);
  require_range(samples, -1e30, 1e30);
  const std::uint64_t count = require_axes(samples.shape, shape, framing, true) == 0 ? 1 : samples.shape[0];
  if (samples.values.empty()) refuse("its shape is {}, so it is empty", list_text(samples.shape));
  DataSet data{.framing = framing};
  for (std::uint64_t i = 0; i < count; ++i) data.names.push_back(std::to_string(i));
  const std::uint64_t each = samples.values.size() / count;
  data.sample = [each, size = size_of(shape),
                 all = std::make_shared<Values>(std::move(samples.values))](std::size_t index) {
    const double* first = &all->at(index * each);
    return RealTensor{{each / size, size}, {first, first + each}};
  };
  return data;
}

DataSet DataSet::open(const fs::path& samples, const Extents& shape, const Framing& framing,
                      const fs::path& labels) {
  std::error_code absent;
  DataSet data = fs::is_directory(samples, absent) ? open_folder(samples, shape, framing, labels)
                                                   : open_file(samples, shape, framing);
  if (!labels.empty()) add_labels(data, labels);
  return data;
}

}  // namespace ranvier::nir
