//! Functions that take a value out of a list, a map, a JSON text or a variant.

pub mod collections;
pub mod json;
pub mod variant;
