#include "daemon/linux_platform.hpp"

#include <spdlog/spdlog.h>

#include "core/budget.hpp"
#include "devices/partial_writes.hpp"
#include "image/profile.hpp"
#include "support/text.hpp"

namespace ranvier::board {
namespace {

template <class Action>
Result attempt(Action action) {
  try {
    action();
    return {};
  } catch (const InputError& error) {
    return Result(Status::bad_request, error.what());
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return Result(Status::failed, error.what());
  }
}

std::string kind_of(const Driver& engine) { return "ranvier-board on " + engine.info().name; }

uint64_t installed_memory() { return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

}  // namespace

LinuxPlatform::LinuxPlatform(const LinuxBoard& board)
    : board_(board), record_(to_record(board.profile)), flash_(board.store) {
  const std::unique_ptr<Driver> driver = open_engine();
  if (driver->is_board()) {
    refuse("--engine: {} is a board, and not one of this machine's emulators", quote(board.engine));
  }
  kind_ = kind_of(*driver);
  capabilities_ = driver->capabilities();
}

// `auto` chooses anew for each image, since some images fit the GPU and others do not.
std::unique_ptr<Driver> LinuxPlatform::open_engine() const {
  return std::make_unique<Driver>(
      board_.engine == "auto" ? std::vector<std::string>{"cuda", "cpu"} : std::vector{board_.engine},
      DeviceOptions{.threads = board_.threads, .driver_paths = board_.driver_paths});
}

Identity LinuxPlatform::identity() const {
  return {board_.serial, kind_, board_.profile.name, record_, wire::most_fragment_limit};
}

uint64_t LinuxPlatform::microseconds() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

std::span<std::byte> LinuxPlatform::stage(uint64_t bytes) {
  staged_.clear();
  if (bytes <= (record_.memory_bytes != 0 ? record_.memory_bytes : installed_memory() / 2)) {
    staged_.bytes.reset(new (std::nothrow) std::byte[bytes]);
  }
  return {staged_.bytes.get(), staged_.bytes ? bytes : 0};
}

void LinuxPlatform::commit() {
  std::swap(committed_, staged_);
  roll_back();
}

void LinuxPlatform::roll_back() {
  staged_.clear();
  running_ = &committed_;
  if (has_image()) kind_ = kind_of(*committed_.engine);
}

Result LinuxPlatform::start(const core::ImageView& image, Bytes bytes) {
  const uint64_t needed = core::footprint(image, bytes.size());
  if (const uint64_t present = record_.memory_bytes != 0 ? record_.memory_bytes : installed_memory();
      needed > present) {
    return Result(Status::bad_image, "the image needs ", needed, " bytes of memory, and this board has ",
                  present);
  }
  return attempt([&] {
    staged_.engine.reset();
    std::unique_ptr<Driver> driver = open_engine();
    driver->load_or_fall_back([&] { driver->load(bytes); });
    kind_ = kind_of(*driver);
    staged_.engine = std::move(driver);
    running_ = &staged_;
    spdlog::info("started the image {:016x}", image.map_hash);
  });
}

Result LinuxPlatform::run(const core::Slice& slice, uint64_t& nanoseconds) {
  ranvier_run request{sizeof request,
                      slice.steps,
                      slice.feeds.data(),
                      static_cast<uint32_t>(slice.feeds.size()),
                      slice.taps.data(),
                      static_cast<uint32_t>(slice.taps.size()),
                      0};
  const Result result = attempt([&] { running_->engine->call(&ranvier_driver::run, &request); });
  nanoseconds = static_cast<uint64_t>(request.seconds * 1e9);
  overflow_ = request.overflow;
  return result;
}

Result LinuxPlatform::step_alone() {
  uint64_t nanoseconds = 0;
  return run({0, 1, {}, {}}, nanoseconds);
}

Result LinuxPlatform::read(std::span<const ranvier_piece> regions, uint64_t* words) {
  return attempt([&] {
    uint64_t steps_done = 0;
    running_->engine->call(&ranvier_driver::read, regions.data(), static_cast<uint32_t>(regions.size()),
                           words, &steps_done);
  });
}

Result LinuxPlatform::seek(uint64_t steps_done) {
  return attempt([&] { running_->engine->call(&ranvier_driver::seek, steps_done); });
}

Result LinuxPlatform::write_variable(uint32_t variable, const int32_t* values) {
  return attempt([&] { running_->engine->call(&ranvier_driver::write_variable, variable, values); });
}

Result LinuxPlatform::write_synmem(uint32_t connection, const uint64_t* words) {
  return attempt([&] { running_->engine->call(&ranvier_driver::write_synmem, connection, words); });
}

Result LinuxPlatform::write_ranges(const core::ImageView& image, uint32_t connection,
                                   std::span<const core::WordRange> ranges, const uint64_t* words) {
  return attempt([&] { ranvier::write_ranges(*running_->engine, image, connection, ranges, words); });
}

}  // namespace ranvier::board
