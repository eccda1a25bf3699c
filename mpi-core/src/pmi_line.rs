//! The PMI-1 wire format: one line of `name=value` fields per request and per reply.

/// The value of the field `name`. Servers differ in the order and presence of fields.
pub fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split_ascii_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
}
