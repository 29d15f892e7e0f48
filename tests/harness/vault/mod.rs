//! The vault through moves, stubs, growth and erasing.

mod erasing;
mod keeping;
mod lives;
