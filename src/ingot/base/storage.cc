#include "ingot/base/storage.h"

#include <algorithm>

#include "ingot/base/lock.h"

namespace ingot {

Storage::Storage(Memory host, std::int64_t bytes, Accelerator* home)
    : bytes_(bytes), home_(home), host_(std::move(host)), host_fresh_(true) {}

Storage::Storage(std::shared_ptr<Block> block, std::int64_t bytes, Accelerator& home)
    : bytes_(bytes), home_(&home), host_fresh_(false), copies_{{&home, std::move(block), true}} {}

void Storage::refresh_host() {
  if (host_fresh_) return;
  if (!host_) host_ = allocate(bytes_);
  const Copy& source = *std::ranges::find(copies_, true, &Copy::fresh);
  source.device->download(*source.block, host_.get(), bytes_);
  host_fresh_ = true;
}

const Memory& Storage::on_host() {
  const Lock lock(mutex_);
  refresh_host();
  return host_;
}

std::shared_ptr<Block> Storage::on(Accelerator& device) {
  const Lock lock(mutex_);
  auto copy = std::ranges::find(copies_, &device, &Copy::device);
  if (copy == copies_.end()) copy = copies_.insert(copy, {&device, device.allocate(bytes_), false});
  if (!copy->fresh) {
    refresh_host();
    device.upload(host_.get(), *copy->block, bytes_);
    copy->fresh = true;
  }
  return copy->block;
}

void Storage::assign(std::span<const std::byte> bytes) {
  std::copy_n(bytes.data(), bytes.size(), host_.get());
  changed_on(nullptr);
}

void Storage::changed_on(const Accelerator* device) {
  const Lock lock(mutex_);
  ++version_;
  host_fresh_ = device == nullptr;
  for (Copy& copy : copies_) copy.fresh = copy.device == device;
}

}  // namespace ingot
