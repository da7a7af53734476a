// Indices that know what they are an index of. One passes for a plain int, and a plain int for one,
// but an id of one kind never compiles where another kind is wanted.
#pragma once

#include <concepts>
#include <vector>

namespace perfwrap {

// The index of nothing.
inline constexpr struct None {
  constexpr operator int() const { return -1; }
} kNone;

template <class Kind>
class Id {
 public:
  constexpr Id() = default;
  constexpr Id(None /*none*/) {}
  constexpr Id(int index) : index_(index) {}
  template <class Other>
  Id(Id<Other>) = delete;

  constexpr operator int() const { return index_; }
  constexpr Id& operator++() {
    ++index_;
    return *this;
  }

 private:
  int index_ = kNone;
};

template <class A, class B>
requires(!std::same_as<A, B>) bool operator==(Id<A>, Id<B>) = delete;

// A vector that refuses an id of another kind, and throws std::out_of_range for kNone.
template <class Index, class T>
struct ById : std::vector<T> {
  using std::vector<T>::vector;
  decltype(auto) operator[](size_t index) { return this->at(index); }
  decltype(auto) operator[](size_t index) const { return this->at(index); }
  template <class Kind>
  requires(!std::same_as<Id<Kind>, Index>) void operator[](Id<Kind>) const = delete;
  template <class Kind>
  requires(!std::same_as<Id<Kind>, Index>) void operator[](Id<Kind>) = delete;
};

template <class T>
int count_of(const T& items) {
  return static_cast<int>(items.size());
}

}  // namespace perfwrap
