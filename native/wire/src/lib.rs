//! Turns protobuf plans into validated tasks, and results back into protobuf.

mod checks;
mod join;
mod pipeline;
mod scan;
mod schema;
mod stages;
mod storage;
mod write;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/icekeel.rs"));
}

pub use pipeline::{pipeline_plan, refusal_message, step_message, task_slot};
pub use write::{file_summary, send_target};
