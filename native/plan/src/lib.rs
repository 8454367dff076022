//! Turns protobuf plans into validated tasks, and results back into protobuf.

mod compute;
mod scan;
mod schema;
mod storage;
mod write;

mod wire {
    include!(concat!(env!("OUT_DIR"), "/icekeel.rs"));
}

use icekeel_error::{Error, Result};

pub use scan::scan_task;
pub use write::{file_summary, send_target, write_task};

fn decode<T: prost::Message + Default>(bytes: &[u8]) -> Result<T> {
    T::decode(bytes).map_err(|error| invalid(&error.to_string()))
}

fn invalid(cause: &str) -> Error {
    Error::internal(format!("the plan is invalid: {cause}"))
}

fn required<T>(part: Option<T>, name: &str) -> Result<T> {
    part.ok_or_else(|| invalid(&format!("it has no {name}")))
}

fn positive(number: impl Into<u64>, name: &str) -> Result<usize> {
    required(usize::try_from(number.into()).ok().filter(|&number| number > 0), name)
}

fn each<T, U>(items: Vec<T>, convert: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    items.into_iter().map(convert).collect()
}
