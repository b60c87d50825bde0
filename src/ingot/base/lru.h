#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <utility>

namespace ingot {

/// A map that forgets its least recently used entry when it is full.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  /// Null if the key is absent. The pointer is good until the next `insert`.
  Value* find(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    by_age_.splice(by_age_.end(), by_age_, found->second.age);
    return &found->second.value;
  }

  /// An entry that is already there stays as it is.
  Value& insert(Key key, Value value) {
    if (Value* existing = find(key)) return *existing;
    if (entries_.size() == capacity_) {
      entries_.erase(entries_.find(*by_age_.front()));
      by_age_.pop_front();
    }
    auto& [stored_key, entry] =
        *entries_.emplace(std::move(key), Entry{std::move(value), {}}).first;
    entry.age = by_age_.insert(by_age_.end(), &stored_key);
    return entry.value;
  }

  std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    Value value;
    typename std::list<const Key*>::iterator age;
  };
  std::size_t capacity_;
  std::map<Key, Entry> entries_;
  std::list<const Key*> by_age_;
};

}  // namespace ingot
