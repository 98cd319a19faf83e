// The host's end of a device that is many ranks.
#include <set>

#include "compiler/wirer.hpp"
#include "devices/driver.hpp"
#include "image/loan.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

class RanksLender final : public Lender {
 public:
  explicit RanksLender(std::weak_ptr<const Driver> driver) : driver_(std::move(driver)) {}

  void append_axons(std::uint32_t connection, std::uint32_t segment, std::span<const core::Range> sources,
                    std::vector<core::Axon>& axons) const override {
    const void* first = nullptr;
    std::uint64_t count = 0;
    driver()->call(&ranvier_ranks::axons, connection, segment,
                   reinterpret_cast<const std::uint32_t*>(sources.data()),
                   static_cast<std::uint32_t>(sources.size()), &first, &count);
    std::copy_n(static_cast<const core::Axon*>(first), count, std::back_inserter(axons));
  }

  void read_wired(std::span<const ranvier_piece> pieces, std::uint64_t* words) const override {
    driver()->call(&ranvier_ranks::read_wired, pieces.data(), static_cast<std::uint32_t>(pieces.size()),
                   words);
  }

  void read(const ranvier_piece& piece, std::uint64_t* words) const override {
    std::uint64_t step = 0;
    driver()->call(&ranvier_driver::read, &piece, 1U, words, &step);
  }

  void write_segment(std::uint32_t connection, std::uint32_t segment,
                     const std::uint64_t* words) const override {
    written_.insert(connection);
    driver()->call(&ranvier_ranks::write_segment, connection, segment, words);
  }

  [[nodiscard]] bool was_written(std::uint32_t connection) const override {
    return written_.contains(connection);
  }

 private:
  [[nodiscard]] std::shared_ptr<const Driver> driver() const {
    std::shared_ptr<const Driver> driver = driver_.lock();
    if (!driver || driver->lender.get() != this)
      refuse("the image is an outline, and the ranks no longer hold its synapses");
    return driver;
  }

  std::weak_ptr<const Driver> driver_;
  mutable std::set<std::uint32_t> written_;
};

}  // namespace

void join_ranks(const std::filesystem::path& home) {
  const std::filesystem::path library = home / "drivers/mpi.so";
  try {
    if (!exists(library))
      throw DeviceError(fmt::format("this build has no mpi driver in {}", library.parent_path().string()));
    Driver(library).join();
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("device 'mpi' is not available: {}", error.what()));
  }
}

void Driver::join() {
  if (!has_ranks()) return;
  if (const std::int32_t status =
          extension<ranvier_ranks>(RANVIER_RANKS)->join(&compiler::wirer(), &listener_);
      status != RANVIER_OK)
    fail(status);
}

std::span<const std::uint64_t> Driver::wire(const std::string& recipe) {
  if (has_session) refuse("{}: its ranks hold the network of a session", info().name);
  const void* outline = nullptr;
  std::uint64_t bytes = 0;
  lender.reset();
  // What is wrong with a network is said as on any other device.
  if (const std::int32_t status = extension<ranvier_ranks>(RANVIER_RANKS)
                                      ->wire(device_, recipe.data(), recipe.size(), &outline, &bytes);
      status != RANVIER_OK)
    fail(status, status == RANVIER_BAD_INPUT ? "" : info().name + ": ");
  return {static_cast<const std::uint64_t*>(outline), bytes / 8};
}

Image Device::compile(const Network& network) {
  if (!driver_->has_ranks())
    return ranvier::compile(network, Plugins(plugin_paths_, home_), profile(), {0, driver_->progress()});
  const std::span<const std::uint64_t> outline =
      driver_->wire(compiler::write_recipe(network, plugin_paths_, home_));
  driver_->lender = std::make_shared<RanksLender>(driver_);
  return {outline, driver_->lender};
}

}  // namespace ranvier
