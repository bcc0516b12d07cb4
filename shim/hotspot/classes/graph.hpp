// HotSpot's class loaders and their classes, read while the JVM runs. Nothing is locked, so all is copied
// through the kernel and checked. It allocates, so it is not for hooks.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "shim/arch/cpu.hpp"

namespace memstat::hotspot::classes {

using os::Address;

// Keeps recent pages, since classes lie side by side and a system call for each field would take far longer.
class PageCache {
 public:
  // Zeros where there is no memory.
  void read(Address address, void* into, std::size_t bytes);

  template <typename T = Address>
  T get(Address address) {
    T value{};
    read(address, &value, sizeof value);
    return value;
  }

 private:
  static constexpr std::size_t kPages = 32;

  std::vector<Address> starts_ = std::vector<Address>(kPages);
  std::vector<char> contents_ = std::vector<char>(kPages * os::kSmallestPageBytes);
};

// "Data" is a ClassLoaderData. A loader has one, and so has each hidden class that can be unloaded by itself.
// A list ends with 0.
class Graph {
 public:
  // Empty where this JVM's layout is not known.
  static std::optional<Graph> find();

  Address first_data() { return memory_.get(head_); }
  Address next_data(Address data) { return memory_.get(data + data_next_); }
  bool holds_hidden_class(Address data) { return memory_.get<char>(data + data_is_hidden_) != 0; }
  bool is_of_boot_loader(Address data) { return memory_.get(data + data_loader_) == 0; }
  // The class of its loader, or 0 where that cannot be told.
  Address loader_class(Address data);

  Address first_class(Address data) { return memory_.get(data + data_classes_); }
  Address next_class(Address klass) { return memory_.get(klass + class_next_); }
  // False for one that has been unloaded since the list was read.
  bool belongs_to(Address klass, Address data) { return memory_.get(klass + class_data_) == data; }
  // As "java/lang/String".
  std::string name_of(Address klass);

  // Objects are read afresh each time, since a collection moves them. All three give 0 where they cannot
  // tell.
  Address loader_object(Address data) const;
  Address parent_of(Address loader) const;
  Address class_of(Address object) const;
  bool is_loader_class(Address klass);

 private:
  // How a pointer is packed into 32 bits.
  struct Packing {
    Address base = 0;
    int shift = 0;

    Address unpack(Address packed) const { return packed == 0 ? 0 : base + (packed << shift); }
  };

  bool find_lists();
  void find_object_layout();

  PageCache memory_;
  Address head_ = 0;
  std::size_t data_next_ = 0;
  std::size_t data_loader_ = 0;
  std::size_t data_classes_ = 0;
  std::size_t data_is_hidden_ = 0;
  std::size_t class_next_ = 0;
  std::size_t class_data_ = 0;
  std::size_t class_super_ = 0;
  std::size_t class_name_ = 0;
  std::size_t symbol_length_ = 0;
  std::size_t symbol_body_ = 0;
  // JDK 8's data has the loader itself, and not its class.
  bool is_jdk8_ = false;
  bool can_read_objects_ = false;
  bool has_compact_headers_ = false;
  std::size_t loader_parent_ = 0;
  std::optional<Packing> object_packing_;
  std::optional<Packing> class_packing_;
};

}  // namespace memstat::hotspot::classes
