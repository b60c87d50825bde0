#include "call.h"

#include <cstdio>

#include "ingot/data/table/csv.h"

namespace ingot::capi {
namespace {

/// Of a fixed size, so that running out of memory can be reported too.
thread_local char last_error[4096];

ingot_status record(ingot_status status, const char* function, const char* message) {
  int end = std::snprintf(last_error, sizeof last_error, "%s: %s", function, message);
  if (end < std::ssize(last_error)) return status;
  // The cut must leave no part of a character.
  for (end = sizeof last_error - 2; end > 0 && (last_error[end] & 0xc0) == 0x80;) --end;
  last_error[end] = '\0';
  return status;
}

}  // namespace

ingot_status record_failure(const char* function) noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return record(refusal.status, function, refusal.what());
  } catch (const InputError& error) {
    return record(INGOT_BAD_INPUT, function, error.what());
  } catch (const std::exception& error) {
    return record(INGOT_FAILED, function, error.what());
  } catch (...) {
    return record(INGOT_FAILED, function, "an exception of an unknown type.");
  }
}

std::vector<std::string> list_from(const char* text) {
  return text_or(text).empty() ? std::vector<std::string>() : split_list(text);
}

}  // namespace ingot::capi

int32_t ingot_api_version() { return INGOT_C_VERSION; }

const char* ingot_last_error() { return ingot::capi::last_error; }
