#include "mpi/emulator.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

namespace ranvier::mpi {
namespace {

std::filesystem::path library_of(const std::string& scheme) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&library_of), &own);
  return std::filesystem::path(own.dli_fname).replace_filename(scheme + ".so");
}

}  // namespace

Emulator::Emulator(const std::string& scheme, std::uint32_t threads, std::uint32_t rank_on_host,
                   ErrorSink& errors)
    : errors_(errors), library_(dlopen(library_of(scheme).c_str(), RTLD_NOW | RTLD_LOCAL), &dlclose) {
  if (!library_) throw DeviceError(fmt::format("the {} driver cannot be loaded: {}", scheme, dlerror()));
  table_ = static_cast<const ranvier_driver*>(dlsym(library_.get(), "ranvier_driver_entry"));
  if (table_ != nullptr && table_->abi == RANVIER_DRIVER_ABI &&
      RANVIER_HAS_MEMBER(table_, ranvier_driver, get_extension) && table_->get_extension != nullptr)
    shards_ = static_cast<const ranvier_shards*>(table_->get_extension(nullptr, RANVIER_SHARDS));
  if (shards_ != nullptr)
    partial_writes_ =
        static_cast<const ranvier_partial_writes*>(table_->get_extension(nullptr, RANVIER_PARTIAL_WRITES));
  if (partial_writes_ == nullptr)
    throw DeviceError(fmt::format("the {} driver cannot run a shard of a network", scheme));
  errors.check(table_->list(&errors.listener));
  const std::string address = errors.devices > 1 ? std::to_string(rank_on_host % errors.devices) : "";
  const ranvier_settings settings{sizeof settings, threads == 0 ? 1 : threads, "", 0};
  errors.check(table_->open(address.c_str(), &settings, &errors.listener, &device_));
}

}  // namespace ranvier::mpi
