// Values as bytes, for another process of the same build. Nothing is stored in this form.
#pragma once

#include <cstring>
#include <string>
#include <tuple>

#include "base/error.h"

namespace perfwrap {
namespace wire {

template <class T>
concept HasFields = requires(T value) {
  value.fields();
};
template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::same_as<T, std::string_view>;
template <class T>
concept Tuple = requires {
  std::tuple_size<T>::value;
};

}  // namespace wire

// Takes what has fields(), what is plain bytes, and tuples and containers of those.
template <class... Values>
void put(std::string& out, const Values&... values) {
  const auto put_one = [&]<class T>(const T& value) {
    if constexpr (wire::HasFields<T>) {
      put(out, value.fields());
    } else if constexpr (wire::Plain<T>) {
      out.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (wire::Tuple<T>) {
      std::apply([&](const auto&... parts) { put(out, parts...); }, value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      put(out, value.size());
      out += value;
    } else {
      put(out, value.size());
      for (const auto& item : value) put(out, item);
    }
  };
  (put_one(values), ...);
}

template <class... Values>
std::string packed(const Values&... values) {
  std::string out;
  put(out, values...);
  return out;
}

// A container is added to. A string_view points into the bytes.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool has_more() const { return !rest_.empty(); }

  template <class... Values>
  void read(Values&&... values) {
    (read_one(values), ...);
  }

  template <class T>
  T take() {
    T value{};
    read_one(value);
    return value;
  }

 private:
  std::string_view take_bytes(size_t size) {
    if (size > rest_.size()) throw Error("a message from another rank is cut short");
    rest_.remove_prefix(size);
    return {rest_.data() - size, size};
  }

  template <class T>
  void read_one(T& value) {
    if constexpr (wire::HasFields<T>) {
      read(value.fields());
    } else if constexpr (wire::Plain<T>) {
      memcpy(static_cast<void*>(&value), take_bytes(sizeof value).data(), sizeof value);
    } else if constexpr (wire::Tuple<T>) {
      std::apply([this](auto&... parts) { this->read(parts...); }, value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      value = take_bytes(take<size_t>());
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (auto left = take<size_t>(); left > 0; --left) read(value[take<typename T::key_type>()]);
    } else {
      for (auto left = take<size_t>(); left > 0; --left) read(value.emplace_back());
    }
  }

  std::string_view rest_;
};

}  // namespace perfwrap
