#include "plot/probe_files.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "image/symbols.hpp"
#include "support/numbers.hpp"

namespace ranvier::plot {
namespace {

// Every probe keeps a file open.
void allow_all_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

std::vector<std::int64_t> list_with_steps(const Recording& recording, const Probe& probe) {
  std::vector<std::int64_t> list(recording.data.values.begin(), recording.data.values.end());
  for (std::size_t i = 0; i < list.size(); i += recording.data.shape[1]) {
    list[i] = static_cast<std::int64_t>(recording.first_step + list[i] * probe.every);
  }
  return list;
}

void check_room(const std::filesystem::path& folder, const Image& image, const std::vector<Probe>& probes,
                std::uint64_t steps_done, std::uint64_t steps) {
  constexpr double most_gib = 1024;
  constexpr double gib = 1 << 30;
  double total = 0;
  std::pair<double, std::string> largest;
  for (const Probe& probe : probes) {
    const std::uint64_t before = std::max(steps_done, probe.start - 1);
    const std::uint64_t last = std::min(steps_done + steps, probe.stop);
    if (probe.form != Probe::Form::array || last <= before) continue;
    const Symbol symbol = resolve(image, probe.target);
    const std::uint64_t records = last / probe.every - before / probe.every;
    const std::uint64_t each = element_count(shape_of_rows(symbol, checked_rows(symbol, probe.rows)));
    const double size =
        static_cast<double>(records) * static_cast<double>(each * (symbol.is_binary ? 1 : 4)) / gib;
    total += size;
    if (size > largest.first) largest = {size, probe.name};
  }
  if (total > most_gib) {
    refuse(
        "{} steps would record {:.0f} GiB, {:.0f} of them for the probe {}, and the limit is {}; give it "
        "'every', "
        "'rows', 'stop' or a list format",
        steps, total, largest.first, quote(largest.second), most_gib);
  }
  std::error_code unknown;  // and then the space is as large as can be
  std::filesystem::path existing = std::filesystem::absolute(folder, unknown);
  while (!std::filesystem::exists(existing, unknown) && existing.has_relative_path())
    existing = existing.parent_path();
  if (const double free = static_cast<double>(std::filesystem::space(existing, unknown).available) / gib;
      total > free) {
    spdlog::warn("{}: {} steps will record {:.3g} GiB, and the disk has {:.3g} free", folder.string(), steps,
                 total, free);
  }
}

ProbeFiles::ProbeFiles(const std::filesystem::path& folder, const Image& image,
                       const std::vector<Probe>& probes)
    : index_(folder / probe_index_name) {
  allow_all_open_files();
  for (const Probe& probe : probes) {
    const Member member = describe(image, probe.target);
    Extents shape = member.shape;
    if (probe.rows) shape[0] = probe.rows->count;
    using Type = NpyWriter::Type;
    const bool is_list = probe.form != Probe::Form::array;
    const Type type = is_list            ? Type::int64
                      : member.is_binary ? Type::uint8
                      : member.is_real   ? Type::float32
                                         : Type::int32;
    const std::uint64_t columns = member.is_field                                         ? 4
                                  : member.is_binary && probe.form == Probe::Form::events ? 2
                                                                                          : 3;
    files_.push_back(
        {probe, member, {folder / (probe.name + ".npy"), type, is_list ? Extents{columns} : shape}});
  }
}

void ProbeFiles::append(const Recordings& recordings) {
  for (File& file : files_) {
    const Recording& recording = recordings.at(file.probe.name);
    const std::vector<std::int32_t>& values = recording.data.values;
    const auto write = [&](const auto& numbers) {
      file.writer.append(recording.data.shape[0], std::as_bytes(std::span(numbers)));
    };
    if (file.records == 0) file.first_step = recording.first_step;
    file.records += recording.records;
    if (file.probe.form != Probe::Form::array) {
      write(list_with_steps(recording, file.probe));
    } else if (file.member.is_binary) {
      write(std::vector<std::uint8_t>(values.begin(), values.end()));
    } else if (file.member.is_real) {
      write(recording.data.reals);
    } else {
      write(values);
    }
  }
}

void ProbeFiles::commit() {
  using Json = nlohmann::ordered_json;
  Json index{{"format", 1}, {"probes", Json::array()}};
  for (File& file : files_) {
    file.writer.finish();
    const auto& [name, target, every, form, rows, start, stop] = file.probe;
    index["probes"].push_back({{"name", name},
                               {"target", target},
                               {"kind", file.member.is_field          ? "field"
                                        : target.ends_with(".spikes") ? "spikes"
                                                                      : "variable"},
                               {"format", form_names[static_cast<int>(form)]},
                               {"shape", file.member.shape},
                               {"rows", rows ? Json{rows->first, rows->first + rows->count} : Json()},
                               {"first_step", file.first_step},
                               {"every", every},
                               {"records", file.records}});
  }
  const std::string text = index.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  index_.append(std::as_bytes(std::span(text)));
  index_.close();
  for (File& file : files_) file.writer.commit();
  index_.commit();
}

}  // namespace ranvier::plot
