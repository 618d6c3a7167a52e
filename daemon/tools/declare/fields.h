#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/json/value.hpp>

// Declares the fields of a result once. The JSON that a client gets, the JSON that --json prints and the list
// of names that the tests pin all come from that declaration:
//
//     void commit_fields(Fields<Commit>& fields) {
//       fields.add("hash", &Commit::hash)
//           .add_if_set("tag", &Commit::tag)
//           .add("is_merge", [](const Commit& commit) { return commit.parents.size() > 1; })
//           .add("files", &Commit::files, file_fields);
//     }
//
// A declaration never sees the value, so it cannot have a field that the list of names lacks.
namespace cordon::tools {

/// A field that is written in RFC 3339.
struct Time {
  int64_t unix_seconds = 0;
};

/// Formats times, and remembers the last one: the files of a listing were often written in the same second.
class TimeFormatter {
 public:
  /// Valid until the next call.
  std::string_view operator()(int64_t unix_seconds);

 private:
  std::optional<int64_t> seconds_;
  std::string text_;
};

/// Takes the fields of a value, in the order in which JSON has them.
class FieldWriter {
 public:
  virtual ~FieldWriter() = default;

  /// The name needs no escapes.
  virtual void key(std::string_view name) = 0;
  virtual void text(std::string_view value) = 0;
  virtual void integer(int64_t value) = 0;
  virtual void flag(bool value) = 0;
  /// Null, a fraction, or JSON whose shape is not declared, such as a call's arguments.
  virtual void other(const boost::json::value& value) = 0;
  virtual void begin_object() = 0;
  virtual void end_object() = 0;
  virtual void begin_list() = 0;
  virtual void end_list() = 0;

  void null() { other(nullptr); }
  void time(Time value) { text(times_(value.unix_seconds)); }

 private:
  TimeFormatter times_;
};

template <class T>
class Fields;

/// A function that declares the fields of a T.
template <class T>
using Declare = void (*)(Fields<T>&);

namespace detail {

template <class V>
concept Text = std::is_convertible_v<const V&, std::string_view>;

/// A pointer or a std::optional.
template <class V>
concept Nullable = !Text<V> && (std::is_pointer_v<V> || requires(const V& value) { value.has_value(); });

template <class V>
bool is_set(const V& value) {
  if constexpr (Nullable<V>) {
    return static_cast<bool>(value);
  } else if constexpr (std::is_arithmetic_v<V>) {
    return value != V{};
  } else {
    return !value.empty();
  }
}

template <class Item>
void write_members(FieldWriter& out, const std::type_identity_t<Item>* item, Declare<Item> declare) {
  Fields<Item> fields(out, item);
  declare(fields);
}

template <class Item>
void write_object(FieldWriter& out, const std::type_identity_t<Item>* item, Declare<Item> declare) {
  out.begin_object();
  write_members<Item>(out, item, declare);
  out.end_object();
}

/// `Item` is the one type that `declare` is for, or there is neither.
template <class V, class... Item>
void write_value(FieldWriter& out, const V& value, Declare<Item>... declare) {
  if constexpr ((std::is_base_of_v<Item, V> || ...)) {
    write_object<Item...>(out, &value, declare...);
  } else if constexpr (Text<V>) {
    out.text(value);
  } else if constexpr (Nullable<V>) {
    value ? write_value(out, *value, declare...) : out.null();
  } else if constexpr (std::is_same_v<V, bool>) {
    out.flag(value);
  } else if constexpr (std::is_integral_v<V>) {
    out.integer(static_cast<int64_t>(value));
  } else if constexpr (std::is_same_v<V, Time>) {
    out.time(value);
  } else if constexpr (std::is_same_v<V, double> || std::is_same_v<V, boost::json::object>) {
    out.other(value);
  } else {
    out.begin_list();
    for (const auto& item : value) write_value(out, item, declare...);
    out.end_list();
  }
}

}  // namespace detail

/// What a declaration adds its fields to. Each `get` is a member of T, or a function of a T. It gives text, a
/// number, a flag, a Time, or a list, optional or pointer of such. For a struct, or a list, optional or
/// pointer of structs, `nested` declares that struct's fields.
template <class T>
class Fields {
 public:
  /// Without a value, `out` gets the name of every field that any value could have.
  Fields(FieldWriter& out, const T* value) : out_(out), value_(value) {}

  /// A field that is always there. An empty optional or pointer is null.
  template <class Get, class... Item>
  Fields& add(std::string_view name, Get get, Declare<Item>... nested) {
    if (value_ == nullptr) return add_name(name, nested...);
    out_.key(name);
    detail::write_value(out_, std::invoke(get, *value_), nested...);
    return *this;
  }

  /// A field that is left out where it is empty, false or 0. An optional is left out only if it has no value.
  template <class Get, class... Item>
  Fields& add_if_set(std::string_view name, Get get, Declare<Item>... nested) {
    if (value_ == nullptr) return add_name(name, nested...);
    const auto& field = std::invoke(get, *value_);
    if (!detail::is_set(field)) return *this;
    out_.key(name);
    detail::write_value(out_, field, nested...);
    return *this;
  }

  /// A field that is null where it is empty or 0.
  template <class Get>
  Fields& add_or_null(std::string_view name, Get get) {
    out_.key(name);
    if (value_ == nullptr) return *this;
    const auto& field = std::invoke(get, *value_);
    detail::is_set(field) ? detail::write_value(out_, field) : out_.null();
    return *this;
  }

  /// An object that holds more fields of the same value.
  Fields& add_object(std::string_view name, Declare<T> group) {
    out_.key(name);
    detail::write_object<T>(out_, value_, group);
    return *this;
  }

  /// Fields that are there only where `holds`.
  template <class Holds>
  Fields& when(Holds holds, Declare<T> group) {
    if (value_ == nullptr || std::invoke(holds, *value_)) group(*this);
    return *this;
  }

  /// The fields of a struct, beside these and not nested. An empty optional or pointer adds none.
  template <class Get, class Item>
  Fields& include(Get get, Declare<Item> declare) {
    if (value_ == nullptr) {
      detail::write_members<Item>(out_, nullptr, declare);
    } else if constexpr (const auto& part = std::invoke(get, *value_);
                         detail::Nullable<std::remove_cvref_t<decltype(part)>>) {
      if (part) detail::write_members<Item>(out_, &*part, declare);
    } else {
      detail::write_members<Item>(out_, &part, declare);
    }
    return *this;
  }

  /// The fields of a base of T.
  template <class Base>
  Fields& include(Declare<Base> declare) {
    detail::write_members<Base>(out_, value_, declare);
    return *this;
  }

 private:
  template <class... Item>
  Fields& add_name(std::string_view name, Declare<Item>... nested) {
    out_.key(name);
    (detail::write_object<Item>(out_, nullptr, nested), ...);
    return *this;
  }

  FieldWriter& out_;
  const T* value_;
};

/// Writes the members of one object, without its braces.
using WriteFields = std::function<void(FieldWriter&)>;

/// Refers to `value`, which may be null for field_names().
template <class T>
WriteFields fields_of(const std::type_identity_t<T>* value, Declare<T> declare) {
  return [value, declare](FieldWriter& out) { detail::write_members<T>(out, value, declare); };
}

/// In this and the next, bytes that are not UTF-8 become U+FFFD.
boost::json::object to_json_object(const WriteFields& write);
/// The object serialized, which for a long list takes a fraction of the time that building it would.
/// `size_hint` is about how many bytes that comes to, or 0.
boost::json::string to_json_text(const WriteFields& write, size_t size_hint = 0);

/// Such as "hash", "files" and "files.path". A name may occur twice.
std::vector<std::string> field_names(const WriteFields& write);

}  // namespace cordon::tools
