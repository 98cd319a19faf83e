// The commands for boards (`flash`, `start`, `stop` and `status`), and opening a device.
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>
#include <ranvier/session.hpp>

#include "cli/commands.hpp"
#include "cli/interrupts.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string period_text(Period period) {
  return period.count() == 0 ? "as fast as it can" : fmt::format("a step every {} us", period.count());
}

std::string slot_name(int slot) { return slot == 0 ? "A" : "B"; }

Json to_json(const std::optional<BoardStatus::Held>& held) {
  if (!held) return nullptr;
  return {{"hash", fmt::format("{:016x}", held->map_hash)},
          {"bytes", held->bytes},
          {"period_us", held->period ? Json(held->period->count()) : Json()}};
}

void print_json(const DeviceInfo& info, const BoardStatus& status,
                const std::optional<std::string>& overflow) {
  const auto slot = [](std::optional<int> index) { return index ? Json(slot_name(*index)) : Json(); };
  const Json out{{"format", 1},
                 {"device", info.name},
                 {"description", info.description},
                 {"profile", info.profile},
                 {"image", to_json(status.loaded)},
                 {"steps_done", status.steps_done},
                 {"missed_deadlines", status.missed_deadlines},
                 {"overflow", overflow ? Json{{"step", status.steps_done}, {"message", *overflow}} : Json()},
                 {"controlled", status.is_controlled},
                 {"slots", {{"A", to_json(status.slots[0])}, {"B", to_json(status.slots[1])}}},
                 {"newest_slot", slot(status.newest_slot)},
                 {"loaded_slot", slot(status.loaded_slot)},
                 {"store_is_volatile", status.store_is_volatile}};
  fmt::print("{}\n", out.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_text(const DeviceInfo& info, const BoardStatus& status,
                const std::optional<std::string>& overflow) {
  const auto image_text = [](const BoardStatus::Held& held) {
    return fmt::format("map {:016x}, {} bytes", held.map_hash, held.bytes);
  };
  TableRows rows{
      {"device", info.name}, {"board", info.description}, {"profile", info.profile}, {"image", "none"}};
  if (status.loaded) {
    rows.back()[1] = image_text(*status.loaded) +
                     (status.loaded_slot ? ", from slot " + slot_name(*status.loaded_slot) : ", not flashed");
    rows.push_back({"state", status.loaded->period
                                 ? "running on its own, " + period_text(*status.loaded->period)
                             : overflow ? "stopped by an " + *overflow
                                        : "stopped"});
    rows.push_back(
        {"steps", fmt::format("{}, with {} missed deadlines", status.steps_done, status.missed_deadlines)});
  }
  rows.push_back({"lease", status.is_controlled ? "held by a host" : "free"});
  for (const int i : {0, 1}) {
    const std::optional<BoardStatus::Held>& slot = status.slots[i];
    std::string text = slot ? image_text(*slot) : "empty";
    if (status.newest_slot == i) {
      text += slot->period ? "; boots and runs, " + period_text(*slot->period) : "; boots";
    }
    rows.push_back({"slot " + slot_name(i), text});
  }
  if (status.store_is_volatile) rows.push_back({"store", "in RAM"});
  print_table(rows);
}

}  // namespace

Device open_device(const Options& options, Progress& progress) {
  DeviceOptions chosen = options.device_options;
  chosen.progress = [&progress](std::string_view activity, double fraction) {
    progress.show(activity, fraction);
  };
  Device device(options.device, chosen);
  if (options.device == "auto") {
    spdlog::info("auto chose the device {}: {}", device.info().name, device.info().description);
  }
  if (device.info().name.starts_with("mpi:")) spdlog::info("mpi has {}", device.info().description);
  if (chosen.threads > 1 && device.info().name != "cpu" && device.info().name != "mpi:cpu")
    spdlog::warn("--threads has no effect on {}", device.info().name);
  return device;
}

int flash(const Options& options) {
  HeldLog log;
  Progress progress;
  Device device = open_device(options, progress);
  const Image image = with_checkpoint(obtain_image(options, device.profile()), options);
  catch_interrupts();
  try {
    const FlashOptions settings{.discard = options.discard, .go_on = [] { return caught_signal == 0; }};
    at_place(options.network, [&] { device.flash(image, options.period, settings); });
  } catch (const DeviceError& error) {
    if (caught_signal == 0) throw;
    progress.clear();
    log.release();
    spdlog::error("{}; the new image was not confirmed", error.what());
    return 128 + caught_signal;
  }
  progress.clear();
  log.release();
  fmt::print("{} has confirmed the map {:016x}, of {} bytes{}{}\n", device.info().name, image.map().hash,
             image.bytes().size(), start_text(image),
             options.period ? ", and runs it: " + period_text(*options.period) : "");
  return 0;
}

int start(const Options& options) {
  HeldLog log;
  Progress progress;
  Device device = open_device(options, progress);
  const Period period = options.period.value_or(Period(1000));
  device.start(period);
  log.release();
  fmt::print("{} is running on its own, {}\n", device.info().name, period_text(period));
  return 0;
}

int stop(const Options& options) {
  HeldLog log;
  Progress progress;
  Device device = open_device(options, progress);
  device.stop();
  const BoardStatus found = device.status();
  log.release();
  fmt::print("{} is stopped after step {}, with {} missed deadlines\n", device.info().name, found.steps_done,
             found.missed_deadlines);
  return 0;
}

int status(const Options& options) {
  HeldLog log;
  Progress progress;
  Device device = open_device(options, progress);
  const DeviceInfo info = device.info();
  const BoardStatus found = device.status();
  // Describing an overflow needs the names in the board's image, so this opens a session.
  const std::optional<std::string> overflow =
      found.overflow_step ? Session(std::move(device), Access::observe).overflow() : std::nullopt;
  progress.clear();
  log.release();
  (options.json ? print_json : print_text)(info, found, overflow);
  return 0;
}

}  // namespace ranvier::cli
