// The host's end of a device that is many MPI ranks: joining them, and having them wire a network.
#include "compiler/wirer.hpp"
#include "devices/driver.hpp"
#include "devices/remote_rows.hpp"
#include "support/text.hpp"

namespace ranvier {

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
  const void* metadata = nullptr;
  std::uint64_t bytes = 0;
  remote_rows.reset();
  // An error in the network gets no device's name in front, as on any other device.
  if (const std::int32_t status = extension<ranvier_ranks>(RANVIER_RANKS)
                                      ->wire(device_, recipe.data(), recipe.size(), &metadata, &bytes);
      status != RANVIER_OK)
    fail(status, status == RANVIER_BAD_INPUT ? "" : info().name + ": ");
  return {static_cast<const std::uint64_t*>(metadata), bytes / 8};
}

Image Device::compile(const Network& network) {
  if (!driver_->has_ranks())
    return ranvier::compile(network, Plugins(plugin_paths_, home_), profile(), {0, driver_->progress()});
  return RemoteRows::make_image(driver_,
                                driver_->wire(compiler::write_recipe(network, plugin_paths_, home_)));
}

}  // namespace ranvier
